"""Time and peak memory of `sample --audit`'s draw and of `panel` on synthetic coded rows.

python benchmarks/panel_scale.py 1000000

There are 30 places, 120 months and 12 labels, and an audit of 2,000 rows.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from confliflow import draw_audit
from confliflow.tables import read_table, with_columns, write_table


def write(folder: Path, rows: int) -> None:
    dice = np.random.default_rng(0)
    names = np.array([f"label {number}" for number in range(12)])
    true = dice.integers(12, size=rows)
    given = np.where(dice.random(rows) < 0.8, true, dice.integers(12, size=rows))
    days = np.datetime64("2014-01-01") + dice.integers(3652, size=rows)
    places = np.char.add("place ", dice.integers(30, size=rows).astype(str))
    columns = {"id": np.arange(rows), "date": days, "place": places, "what": names[given]}
    pq.write_table(pa.table(columns), folder / "coded.parquet")
    pyarrow.csv.write_csv(pa.table(columns), folder / "coded.csv")
    start = time.process_time()
    draw_audit(folder / "coded.parquet", folder / "audit.parquet", 2000, ["what"])
    print(f"drawing the audit: {time.process_time() - start:.1f} CPU seconds", flush=True)
    audit = read_table(folder / "audit.parquet", ())
    write_table(folder / "audit.csv", with_columns(audit, {"what": names[true[audit["id"]]]}))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        # In a child, since a process that is started inherits its parent's peak memory.
        if not (child := os.fork()):
            write(Path(name), int(sys.argv[1]))
            os._exit(0)
        os.waitpid(child, 0)
        for coded, audit in (("parquet", ""), ("parquet", "audit.csv"), ("csv", "audit.csv")):
            arguments = f"panel coded.{coded} --place place --count what -o panel.csv".split()
            arguments += ["--audit", audit] if audit else []
            start = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "confliflow", *arguments], cwd=name)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            print(
                f"{coded}, {audit or 'no audit'}: {time.perf_counter() - start:.1f} s, "
                f"{usage.ru_utime + usage.ru_stime:.1f} CPU seconds, {usage.ru_maxrss / 1e6:.2f} GB"
            )


if __name__ == "__main__":
    main()
