"""Tidy text, drop exact copies, remove boilerplate and group near-copies into stories."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from confliflow.articles import article_table, detect_language, divide
from confliflow.files import Place, Places, find_files, origin_of, scratch_folder, short_hash
from confliflow.preprocessing.boilerplate import Boilerplate
from confliflow.preprocessing.imports import IMPORT_KINDS, import_batches
from confliflow.preprocessing.shards import crawls_of
from confliflow.progress import track
from confliflow.settings import CleanSettings
from confliflow.stories.grouping import StoryIndex
from confliflow.tables import Spool, check_output, column, table_writer, texts_of, with_columns
from confliflow.tally import Tally
from confliflow.tidy import tidy


def clean(
    articles: Places,
    out: Place,
    settings: CleanSettings = CleanSettings(),
    *,
    rejects: Place | None = None,
    root: Path | None = None,
) -> Tally:
    """Rows keep their order. A row that has a `story` keeps it, and its new copies join it.

    An exact copy is the same text from the same outlet: a story that five outlets print keeps
    five rows. `origin` is written relative to `root`, if there is one.
    """
    check_output(out, rejects)
    paths = find_files(articles, IMPORT_KINDS)
    batches = (b for path in paths for b in import_batches(path, origin_of(path, root), settings))
    rows, rejected = 0, Counter[str]()
    seen: set[str] = set()
    boilerplate = Boilerplate()
    with (
        scratch_folder(Path(out), "tidied") as folder,
        table_writer(out) as writer,
        table_writer(rejects) as rejects_writer,
    ):
        tidied = Spool(folder)
        tidied.add(article_table([]))
        for batch in track(batches, "tidying", "rows", size=len):
            rows += len(batch)
            batch, reasons = _tidy_rows(batch, seen, boilerplate)
            kept, dropped = divide(batch, reasons)
            rejected.update(filter(None, reasons))
            tidied.add(kept)
            rejects_writer.add(dropped)
        seen.clear()

        def stripped() -> Iterator[pa.Table]:
            for batch in tidied:
                outlets = texts_of(batch, "news_outlet")
                texts = map(boilerplate.strip, outlets, texts_of(batch), crawls_of(batch))
                yield with_columns(batch, {"text": pa.array(texts, pa.string())})

        stories = _stories(tidied, stripped(), StoryIndex(folder))
        for batch in stripped():
            own = stories[writer.rows : writer.rows + len(batch)]
            writer.add(with_columns(batch, {"story": pa.array(own, pa.string())}))
    return Tally(rows, writer.rows, rejected, {"stories": len(set(stories))})


def _tidy_rows(
    batch: pa.Table, seen: set[str], boilerplate: Boilerplate
) -> tuple[pa.Table, list[str | None]]:
    texts = [tidy(text) for text in texts_of(batch)]
    ids = []
    reasons: list[str | None] = []
    for given, outlet, text, crawl in zip(
        column(batch, "id"), texts_of(batch, "news_outlet"), texts, crawls_of(batch), strict=True
    ):
        key = short_hash(outlet.casefold(), text.replace("\n", " "))
        ids.append(given or key)
        if not any(map(str.isalnum, text)):
            reasons.append("no text")
        elif key in seen:
            reasons.append("exact copy")
        else:
            reasons.append(None)
            seen.add(key)
            boilerplate.count(outlet, text, crawl)
    languages = zip(column(batch, "language"), texts, reasons, strict=True)
    columns = {
        "id": ids,
        "text": texts,
        "title": [tidy(title).replace("\n", " ") or None for title in texts_of(batch, "title")],
        "language": [given or (None if why else detect_language(t)) for given, t, why in languages],
    }
    return with_columns(batch, {n: pa.array(v, pa.string()) for n, v in columns.items()}), reasons


def _stories(whole: Spool, stripped: Iterator[pa.Table], index: StoryIndex) -> list[str]:
    """A story is named after the whole text of its first row, which no later row can change."""
    stories: list[str] = []
    settled: list[bool] = []
    for batch, without in zip(
        track(whole, "indexing", "rows", whole.rows, len), stripped, strict=True
    ):
        index.add(texts_of(without))
        for given, text in zip(column(batch, "story"), texts_of(batch), strict=True):
            stories.append(given or short_hash(text))
            settled.append(given is not None)
    for copy, original in track(index.copies(settled), "grouping", "copies"):
        stories[copy] = stories[original]
    return stories
