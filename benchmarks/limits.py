"""How soon input past each limit is refused, with memory capped at 2 GB and CPU time at 20 s.

python -m benchmarks.limits
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.oversized import CASES


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)


def main() -> None:
    for name, (write, line, message) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder) / name)
            arguments = [sys.executable, "-m", "confliflow", *line.format(name).split()]
            child = subprocess.Popen(
                arguments, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=cap
            )
            said, usage = child.stderr.read(), os.wait4(child.pid, 0)[2]
        verdict = "refused" if message in said else f"NOT REFUSED: {said[-200:]}"
        print(
            f"{name:15}{usage.ru_utime + usage.ru_stime:5.1f} s {usage.ru_maxrss / 1e6:5.2f} GB  {verdict}"
        )


if __name__ == "__main__":
    main()
