"""Time and peak memory of `clean`, `filter` and a step of `pretrain` as the corpus grows.

python benchmarks/scale.py CLEANED 100000 1000000 [--pretrain]

Each synthetic article is twelve sentences drawn from CLEANED, and every tenth is a near-copy.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from confliflow.settings import DISTILMBERT
from confliflow.tables import in_batches, read_table, table_writer, texts_of


def articles(sentences: list[str], count: int) -> Iterator[dict[str, str]]:
    dice, text = random.Random(0), ""
    for number in range(count):
        text = text + " (EFE)" if number % 10 == 9 else ".\n".join(dice.choices(sentences, k=12))
        yield {"text": text, "news_outlet": f"outlet {number % 200}", "date": "2024-03-04"}


def measured(*arguments: object) -> str:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "confliflow", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{arguments[0]} {time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cleaned")
    parser.add_argument("counts", type=int, nargs="+")
    parser.add_argument("--pretrain", action="store_true")
    args = parser.parse_args()
    lines = (line for text in texts_of(read_table(args.cleaned)) for line in text.split("\n"))
    sentences = sorted(
        {sentence for line in lines for sentence in line.split(". ") if len(sentence) > 40}
    )
    for count in args.counts:
        with tempfile.TemporaryDirectory() as name:
            raw, cleaned, kept = (
                Path(name) / f"{file}.parquet" for file in ("raw", "clean", "kept")
            )
            with table_writer(raw) as writer:
                for batch in in_batches(articles(sentences, count)):
                    writer.add(pa.Table.from_pylist(batch))
            results = [
                measured("clean", raw, "-o", cleaned),
                measured("filter", cleaned, "-o", kept),
            ]
            if args.pretrain:
                one_step = ("--base", DISTILMBERT, "--steps", 1, "-o", Path(name) / "model")
                results.append(measured("pretrain", cleaned, *one_step))
        print(f"{count:,} articles: {'; '.join(results)}", flush=True)


if __name__ == "__main__":
    main()
