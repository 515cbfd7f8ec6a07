"""Extraction beside newspaper3k and trafilatura: CPU time, and files to score.

python benchmarks/extraction.py PAGES OUT

PAGES is a folder of saved pages with their `gold.jsonl`. OUT gets each extractor's predictions.
"""

import gzip
import json
import sys
import time
from pathlib import Path

import trafilatura

from confliflow.crawlers.archive import Page
from confliflow.crawlers.article import read_article
from confliflow.crawlers.body import read_with_newspaper
from confliflow.crawlers.markup import decode_page
from confliflow.settings import ExtractSettings


def ours(body: bytes, gold: dict) -> dict:
    row = read_article(Page(body, gold["url"]), None, ExtractSettings())
    return {} if row["reason"] else {name: row[name] for name in ("title", "date", "text")}


def with_trafilatura(body: bytes, gold: dict) -> dict:
    found = trafilatura.bare_extraction(
        body, gold["url"], with_metadata=True, include_comments=False
    )
    return {"title": found.title, "date": found.date, "text": found.text} if found else {}


def with_newspaper(body: bytes, gold: dict) -> dict:
    # Its Japanese, Korean and Chinese tokenizers need downloads.
    language = (
        gold["language"] if gold["language"] in ("es", "pt", "de", "it", "fr", "ru", "id") else "en"
    )
    found = read_with_newspaper(decode_page(body, ""), gold["url"], language)
    return {"title": found.title, "date": str(found.publish_date or ""), "text": found.text}


def main() -> None:
    pages, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    gold = [json.loads(line) for line in (pages / "gold.jsonl").read_text().splitlines()]
    bodies = [gzip.decompress((pages / f"{page['id']}.html.gz").read_bytes()) for page in gold]
    for name, read in {
        "confliflow": ours,
        "trafilatura": with_trafilatura,
        "newspaper3k": with_newspaper,
    }.items():
        read(bodies[0], gold[0])
        start = time.process_time()
        rows = [
            {"id": page["id"], **read(body, page)} for body, page in zip(bodies, gold, strict=True)
        ]
        print(f"{name:12}{len(rows) / (time.process_time() - start):6.1f} pages per CPU second")
        (out / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
