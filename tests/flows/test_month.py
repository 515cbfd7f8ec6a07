"""Thirty days of real articles: CONFLIFLOW_ARTICLES=folder pytest -m slow -s

The month runs in a mount namespace, on a small disk of its own that it can fill. That needs Linux
with unprivileged user namespaces.
"""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from confliflow import clean
from confliflow.files import short_hash
from tests.flows.month import month
from tests.kit import load

DAYS, A_DAY = 30, 100


@pytest.mark.slow
def test_a_month_unattended(tiny, tmp_path):
    assert "CONFLIFLOW_ARTICLES" in os.environ, "name a folder of article tables in it"
    clean(os.environ["CONFLIFLOW_ARTICLES"], articles := tmp_path / "articles.parquet")
    (disk := tmp_path / "disk").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=400m tmpfs "$0" && exec "$@"']
    replay = [sys.executable, "-m", "tests.flows.test_month", disk / "month", articles, tiny]
    assert subprocess.run([*mount, disk, *replay], cwd=Path(__file__).parents[2]).returncode == 0


def replay(project, articles, base):
    texts = sorted({row["text"] for row in load(articles)}, key=short_hash)
    assert len(texts) >= DAYS * A_DAY, f"the month needs {DAYS * A_DAY} different articles"
    with month(Path(project), base) as news:
        mishaps = {
            4: news.kill_run,
            17: news.fill_disk,
            24: news.kill_server,
            26: news.kill_everything,
        }
        sundays = {14: news.add_labels, 21: news.corrupt_labels}
        for day in range(1, DAYS + 1):
            news.is_down, news.is_redesigned = day in (8, 9, 10), day >= 11
            if day == 13:
                news.mend_selectors()
            news.publish(texts[(day - 1) * A_DAY : day * A_DAY])
            if day in mishaps:
                mishaps[day]()
                continue
            done = show(day, news.run("full" if day == 1 else "daily"))
            assert news.has_problem("Fallen: crawl failed") == news.is_down
            assert news.has_problem("may have changed") == (day in (11, 12))
            if day in (2, DAYS):
                assert news.shards_done(done) <= Counter(
                    crawl=1, extract=3, filter=2, code=2, accounts=2
                )
            if day % 7 == 0:
                sundays.get(day, lambda: news.run("retrain"))()
                show(day, news.days[-1])
        assert show("quiet", news.run("daily"))["seconds"].keys() == {"crawl"}
        news.check_schedule_fires()
        fates = news.check_nothing_lost_or_doubled()
        assert "extract: no text" not in fates and len(news.alerts("outlet")) == 2
        megabytes = {
            name: round(sum(f.stat().st_size for f in (news.project / name).rglob("*")) / 1e6)
            for name in ("pages", "models", "output", ".confliflow/store", ".confliflow/prefect")
        }
        print(fates, megabytes, *(post["text"] for post in news.webhook.posts), sep="\n")


def show(day, outcome):
    cost = f"{outcome['cpu']:.1f} CPU s, {outcome['wall']:.1f} s"
    print(day, outcome["flow"], cost, outcome["seconds"], *outcome["notes"], flush=True)
    return outcome


if __name__ == "__main__":
    replay(*sys.argv[1:])
