"""The time and size of a report on 100,000 articles.

python benchmarks/report.py PROJECT

PROJECT has been run. Its coded articles are repeated, over 60 outlets and ten years.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from confliflow.evaluation.findings import Champion, Findings
from confliflow.evaluation.report import write_report
from confliflow.project import load_project
from confliflow.tables import with_columns
from confliflow.tally import Tally

ROWS = 100_000

project, random = load_project(sys.argv[1]), np.random.default_rng(0)
model, coded = project.registry().champion(), pq.read_table(project.output / "coded.parquet")
evaluation = max(
    project.store.root.glob("evaluate/*/review.json"), key=lambda path: path.stat().st_size
)
tallies = {stage: Tally(**tally) for stage, tally in model.record["tallies"].items()}
card = json.loads((model / "model/confliflow.json").read_text())
champion = Champion(
    "coder", model.id, "", card, tallies, evaluation.with_name("scores.json"), evaluation
)
spread = {
    "news_outlet": [f"Outlet {number}" for number in random.integers(60, size=ROWS)],
    "date": (np.datetime64("2015-01-01") + random.integers(3650, size=ROWS)).astype(str),
}
with tempfile.TemporaryDirectory() as folder:
    rows, page = Path(folder) / "rows.parquet", Path(folder) / "report.html"
    pq.write_table(
        with_columns(coded.take(random.integers(len(coded), size=ROWS)), spread), rows, 2048
    )
    funnel = dict.fromkeys(("clean", "filter"), Tally(ROWS, ROWS))
    started = time.process_time()
    write_report(
        page,
        Findings("", "", [], funnel, [champion], rows, [], rows, project.output / "totals.parquet"),
    )
    print(f"{time.process_time() - started:.1f} CPU s, {page.stat().st_size / 1e6:.1f} MB")
