"""From three loopback outlets to a coded table, beside a plain script; then again after ten more.

python -m benchmarks.headline DATA WORK ARM...

ARM is `confliflow`, or the script in `fp32` or `bf16`. The articles and labels are InSight Crime
stories, cut short so that both sides read all of each. Run it on a machine that does nothing else.
"""

import html
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import sets
from confliflow import hub
from confliflow.evaluation.metrics import row_scores
from confliflow.evaluation.statistics import percentile_interval
from confliflow.preprocessing.keywords import LISTS
from confliflow.settings import DISTILMBERT
from confliflow.stories.overlap import overlap_groups
from tests.kit import Site, load, page, save, sitemap

ARTICLES, NEW, LABELS, WORDS = 300, 10, 200, 120
MLM_STEPS, EPOCHS = 6, 2
PROJECT = f"""
[labels]
file = "labels.jsonl"
[crawl]
delay = 0
[pretrain]
base = "{DISTILMBERT}"
steps = {MLM_STEPS}
batch_tokens = 2048
[train]
epochs = {EPOCHS}
"""


def stories(data: Path, work: Path) -> list[dict]:
    """The test split first, to be crawled. The labels come from the end, which is of train."""
    paths = sets.split("insightcrime", data, work)
    rows = [
        {
            "text": " ".join(row["text"].split()[:WORDS]),
            "what": [name for name in sets.CRIMES if row[name] == "1"],
        }
        for side in ("test", "dev", "train")
        for row in load(paths[side])
    ]
    firsts = np.unique(overlap_groups([row["text"] for row in rows]), return_index=True)[1]
    return [rows[n] for n in sorted(firsts)]


def publish(sites: list[Site], rows: list[dict]) -> None:
    for place, site in enumerate(sites):
        head = '<meta property="article:published_time" content="2020-03-15">'
        site.pages = {
            f"/en/a-story-on-organised-crime-{n}": page(
                f"Story {n}", [html.escape(row["text"])], head
            )
            for n, row in list(enumerate(rows))[place :: len(sites)]
        }
        site.pages["/sitemap.xml"] = (
            200,
            {"Content-Type": "text/xml"},
            sitemap([site.url + path for path in site.pages]),
        )


def prepare(arm: str, folder: Path, sitemaps: list[str]) -> tuple[list, Path]:
    """The arm's command, and the table that it writes."""
    if arm == "confliflow":
        (folder / "confliflow.toml").write_text(
            "".join(f'[[sources]]\nurl = "{url}"\n' for url in sitemaps) + PROJECT
        )
        return ["-m", "confliflow", "run", folder], folder / "output/coded.parquet"
    listed = re.sub(r"#.*|~", "", (LISTS / "default-en-relevant.txt").read_text())
    (folder / "keywords.txt").write_text(
        "\n".join(filter(None, map(str.strip, re.split(r"[,\n]", listed))))
    )
    script = Path(__file__).parent / "peers/plain_pipeline.py"
    return [
        script,
        folder,
        hub.locate(DISTILMBERT),
        MLM_STEPS,
        EPOCHS,
        arm,
        *sitemaps,
    ], folder / "coded.parquet"


def main() -> None:
    data, work, *arms = sys.argv[1:]
    rows, f1s = stories(Path(data), Path(work)), {}
    gold = np.array(
        [[name in row["what"] for name in sets.CRIMES] for row in rows[:ARTICLES]], float
    )
    for arm in arms:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=work)))
            sites = [stack.enter_context(Site()) for _ in range(3)]
            save(folder / "labels.jsonl", rows[-LABELS:])
            arguments, table = prepare(arm, folder, [f"{site.url}/sitemap.xml" for site in sites])
            seconds = []
            for count in (ARTICLES, ARTICLES + NEW):
                publish(sites, rows[:count])
                started = time.perf_counter()
                subprocess.run([sys.executable, *map(str, arguments)], check=True)
                seconds.append(time.perf_counter() - started)
            coded = {int(row["url"].rpartition("-")[2]): row["what"] for row in load(table)}
        # An article that the filter dropped counts as given no label.
        given = np.array(
            [[name in coded.get(n, ()) for name in sets.CRIMES] for n in range(ARTICLES)]
        )
        f1s[arm] = row_scores(gold, given)["f1"]
        draws = np.random.default_rng(0).integers(ARTICLES, size=(2001, ARTICLES))
        low, high = percentile_interval(np.nanmean((f1s[arm] - f1s[arms[0]])[draws], 1))
        print(
            f"{arm:11}{seconds[0]:6.0f} s, then {seconds[1]:5.1f} s; coded {len(coded)}; F1 {np.nanmean(f1s[arm]):.3f} ({low:+.3f} to {high:+.3f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
