"""The keyword filter: what its lists keep, and its speed beside a loop of regular expressions.

python benchmarks/relevance.py DATA [--half tune]

DATA holds the folders `labelled`, `corpus`, `pages` and `discovery` that docs/benchmarks.md describes. Sections and
topics are rough truth. A hash of each text deals it to the `tune` or the `report` half.
"""

import argparse
import csv
import re
import tempfile
import time
from pathlib import Path

import pyarrow as pa
from lxml import etree

import confliflow
from confliflow.crawlers.archive import read_pages
from confliflow.crawlers.article import read_article
from confliflow.files import short_hash
from confliflow.preprocessing.keywords import Matcher, load_keywords
from confliflow.preprocessing.relevance import weigh
from confliflow.settings import ExtractSettings, FilterSettings
from confliflow.tables import read_table, texts_of, write_table

SECTIONS = {"policiaca": True} | dict.fromkeys(
    ("deportes", "gossip", "horoscopos", "circulos", "cultura"), False
)
TOPICS = {"Security": True, "Sport": False, "Entertainment": False}


def samples(data: Path) -> dict[str, list[tuple[str, str, bool]]]:
    """Title, text and whether it should be kept."""
    labelled = data / "labelled"
    news = read_table(labelled / "news_sections_es").to_pylist()
    topics = read_table(labelled / "fakenews_topics_es").to_pylist()
    crime = []
    for path in sorted((labelled / "insightcrime_en").glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            crime += [("", row[0], True) for row in csv.reader(file, delimiter="\t")]
    return {
        "es": [
            (r["title"], r["text"], SECTIONS[r["section"]])
            for r in news
            if r["section"] in SECTIONS
        ]
        + [(r["Headline"], r["text"], TOPICS[r["Topic"]]) for r in topics if r["Topic"] in TOPICS],
        "en": crime,
    }


def model_labelled(data: Path) -> dict[str, list[tuple[str, str, bool]]]:
    """Pages and feed items that a language model labelled from their headlines. None was tuned on."""
    items = list(etree.parse(data / "discovery" / "rss-elpais-brasil.xml").iter("item"))
    found = {"en": [], "pt": []}
    for row in read_table(
        Path(__file__).with_name("relevance_model_labelled.csv"), ["item"]
    ).to_pylist():
        if row["source"] == "pages":
            page = next(read_pages(data / "pages" / f"{row['item']}.html.gz", ""))
            article = read_article(page, None, ExtractSettings())
            title, text = article["title"], article["text"]
        else:
            item = items[int(row["item"])]
            title, text = (
                item.findtext("title"),
                re.sub("<[^>]*>", " ", item.findtext("{*}encoded")),
            )
        found[row["language"]].append((title, text, row["relevant"] == "1"))
    return {f"{language}, model-labelled": rows for language, rows in found.items()}


def in_half(rows: list[tuple[str, str, bool]], half: str) -> list[tuple[str, str, bool]]:
    return [row for row in rows if int(short_hash(row[1]), 16) % 2 == (half == "report")]


def kept(rows: list[tuple[str, str, bool]], settings: FilterSettings) -> list[bool]:
    table = pa.table({"title": [r[0] for r in rows], "text": [r[1] for r in rows]})
    evidence = weigh(Matcher(load_keywords(settings)), table, "text")
    return [each.objection(settings) is None for each in evidence]


def speed(articles: Path) -> None:
    texts = [text for text in texts_of(read_table(articles)) if text][::4]
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder) / "in.parquet", pa.table({"text": texts}))
        start = time.perf_counter()
        confliflow.filter_relevant(Path(folder) / "in.parquet", Path(folder) / "out.parquet")
        ours = time.perf_counter() - start
    names = [keyword.name for keyword in load_keywords(FilterSettings())]
    patterns = [re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE) for name in names]
    start = time.perf_counter()
    for text in texts:
        sum(len(pattern.findall(text)) for pattern in patterns)
    loop = time.perf_counter() - start
    print(
        f"{len(texts):,} articles, {len(names)} keywords: {ours:.2f} s, loop {loop:.1f} s, {loop / ours:.0f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    args = parser.parse_args()
    later = args.data / "corpus" / "keywords"
    lists = {
        "default": FilterSettings(),
        "thesis": FilterSettings("thesis"),
        "authors' later": FilterSettings(
            "none",
            later / "wiki_relevant_spanish_v4.txt",
            later / "irrelevant_keywords_spanish_v4.txt",
        ),
    }
    halves = {language: in_half(rows, args.half) for language, rows in samples(args.data).items()}
    for language, rows in (halves | model_labelled(args.data)).items():
        for name, settings in (
            lists.items() if language == "es" else [("default", lists["default"])]
        ):
            outcomes = list(zip(kept(rows, settings), (row[2] for row in rows), strict=True))
            good, bad = ([k for k, wanted in outcomes if wanted == side] for side in (True, False))
            dropped = f", drops {1 - sum(bad) / len(bad):.3f} of {len(bad)}" if bad else ""
            print(f"{language} {name:15} keeps {sum(good) / len(good):.3f} of {len(good)}{dropped}")
    speed(args.data / "corpus" / "articles")


if __name__ == "__main__":
    main()
