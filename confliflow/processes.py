"""Our own processes: quick to start, and never outliving their parent."""

import atexit
import gc
import os
import threading
import time


def collect_seldom() -> None:
    """Importing torch or Prefect makes a million lasting objects, which Python would scan again
    and again, and once more on the way out."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def exit_with(parent: int) -> None:
    """Call first thing in a child, with the id of its parent, which may be killed with -9."""
    collect_seldom()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
