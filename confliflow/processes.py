"""Child processes that never outlive their parent, even one killed with -9."""

import os
import threading
import time


def exit_with(parent: int) -> None:
    """Call first thing in a child, with the id of the process that started it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
