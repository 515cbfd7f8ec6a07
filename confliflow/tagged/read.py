"""Reading token labels: CoNLL, tokens with tags, Label Studio's and doccano's spans, and ACE."""

import ast
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa

from confliflow.errors import ConfliflowError
from confliflow.files import Place, Places, find_files, kind_of, visible_files
from confliflow.settings import LabelSettings
from confliflow.tables import TABLE_KINDS, column, find_column, read_batches, texts_of, with_columns
from confliflow.tagged.ace import MENTIONS, read_ace
from confliflow.tagged.conll import LINE, looks_like_conll, read_conll
from confliflow.tagged.sentence import Sentence, joined, located, to_characters
from confliflow.tagged.tags import Span, UnknownTag, lenient_spans, parse

CONLL_KINDS = (".conll", ".conllu", ".bio", ".iob", ".iob2", ".txt", ".train", ".dev", ".test")
TOKEN_KINDS = (*TABLE_KINDS, *CONLL_KINDS, ".sgm")
# Predictions come first: a gold column under another name may have passed through beside them.
LABEL_COLUMNS = ("tags", "spans", "ner_tags", "labels", "label", "entities")


def has_token_labels(place: Place, settings: LabelSettings = LabelSettings()) -> bool:
    path = Path(place)
    files = visible_files(path) if path.is_dir() else [path] * path.exists()
    first = next((file for file in files if kind_of(file) in TABLE_KINDS), None)
    if first is None or _is_conll(first):
        return any(kind_of(file) in TOKEN_KINDS for file in files)
    try:
        return _label_column(next(read_batches(first, ())), settings) is not None
    except ConfliflowError:  # such as a title above the header, which token labels never have
        return False


def token_batches(places: Places, settings: LabelSettings) -> Iterator[tuple[Path, pa.Table]]:
    """Tables that have the text column, and `tokens` as lists if their rows came tokenised."""
    for path in find_files(places, TOKEN_KINDS):
        rows = 0
        for batch in _batches(path, settings):
            if name := find_column("tokens", batch.column_names):
                tokens = [
                    [str(token) for token in _as_list(cell, f"{path}, row {row}") or ()]
                    for row, cell in enumerate(column(batch, name), rows + 1)
                ]
                texts = [
                    text if located(own, text) is not None else joined(own)[0]
                    for own, text in zip(tokens, texts_of(batch, settings.text), strict=True)
                ]
                batch = batch.rename_columns({name: "tokens"})
                cells = pa.array(tokens, pa.list_(pa.string()))
                batch = with_columns(
                    batch, {"tokens": cells, settings.text: pa.array(texts, "str")}
                )
            rows += len(batch)
            yield path, batch


def sentences_of(batch: pa.Table, text: str = "text") -> list[Sentence]:
    """The rows without their labels."""
    language = find_column("language", batch.column_names) or "language"
    return [
        Sentence(
            own, (), located(tokens, own) if tokens else None, None, code.strip().lower() or None
        )
        for own, tokens, code in zip(
            texts_of(batch, text), column(batch, "tokens"), texts_of(batch, language), strict=True
        )
    ]


def read_sentences(places: Places, settings: LabelSettings) -> list[Sentence | None]:
    """Each row with its labels, or None if it was not coded."""
    rows: list[Sentence | None] = []
    counts: dict[Path, int] = {}
    names: dict[Path, str | None] = {}
    for path, batch in token_batches(places, settings):
        is_own = kind_of(path) == ".sgm" or _is_conll(path)
        wanted = LabelSettings() if is_own else settings
        name = names[path] = names.get(path) or _label_column(batch, wanted)
        if name is None:
            raise ConfliflowError(f"{path} has no token labels: no tags, and no spans.")
        parts = sentences_of(batch, settings.text), column(batch, name), column(batch, LINE)
        for sentence, cell, line in zip(*parts, strict=True):
            counts[path] = counts.get(path, 0) + 1
            where = f"{path}, row {counts[path]}" + (f" (line {line})" if line else "")
            given = _as_list(cell, where)
            has_tags = "tokens" in batch.column_names and not _are_spans(given) and name != "spans"
            label = _with_tags if has_tags else _with_spans
            rows.append(None if given is None else label(sentence, given, where))
    return rows


def sentence_faults(rows: Sequence[Sentence | None]) -> list[str | None]:
    return ["not coded" if not row else None if row.text.strip() else "no text" for row in rows]


def _is_conll(path: Path) -> bool:
    return kind_of(path) in CONLL_KINDS or (kind_of(path) == ".tsv" and looks_like_conll(path))


def _batches(path: Path, settings: LabelSettings) -> Iterator[pa.Table]:
    label = settings.columns[0] if settings.columns else None
    if kind_of(path) == ".sgm":
        row = read_ace(path, label if label in MENTIONS else "events")
        yield pa.Table.from_pylist([row]).rename_columns({"text": settings.text})
    elif _is_conll(path):
        yield read_conll(path, None if settings.text == "text" else settings.text, label)
    else:
        names = next(read_batches(path, ())).column_names
        yield from read_batches(path, ["tokens" if find_column("tokens", names) else settings.text])


def _label_column(batch: pa.Table, settings: LabelSettings) -> str | None:
    has_tokens = find_column("tokens", batch.column_names)
    for wanted in settings.columns[:1] or LABEL_COLUMNS:
        if name := find_column(wanted, batch.column_names):
            cells = [cell for cell in column(batch, name) if cell and cell != "[]"]
            is_list = bool(cells) and str(cells[0]).lstrip().startswith("[")
            if wanted == "spans" or (
                is_list and (has_tokens or _are_spans(_as_list(cells[0], "")))
            ):
                return name
    return None


def _as_list(cell: Any, where: str) -> list[Any] | None:
    if isinstance(cell, str):
        for read in (json.loads, ast.literal_eval):  # pandas writes lists as Python does
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                cell = read(cell)
                break
    if cell is not None and not isinstance(cell, list):
        raise ConfliflowError(f"{where}: {str(cell)[:60]!r} is not a list.")
    return cell


def _are_spans(cell: list[Any] | None) -> bool:
    return bool(cell and isinstance(cell[0], dict | list))


def _with_tags(sentence: Sentence, tags: list[Any], where: str) -> Sentence:
    tokens, written = sentence.tokens or (), tuple(str(tag).strip() for tag in tags)
    if len(tokens) != len(tags):
        raise ConfliflowError(f"{where}: {len(tokens)} tokens, but {len(tags)} tags.")
    try:
        prefixes = {parse(tag)[0]: tag for tag in written}
        if "" in prefixes and prefixes.keys() - {"", "O"}:
            raise UnknownTag(prefixes[""])
    except UnknownTag as tag:
        raise ConfliflowError(
            f"{where}: the tag {str(tag)!r} is of no known scheme. Write BIO (B-PER, I-PER, O), "
            "IOBES, BILOU, or bare types."
        ) from None
    spans = to_characters(lenient_spans(written), tokens)
    return replace(sentence, tokens=tokens, tags=written, spans=tuple(spans))


def _with_spans(sentence: Sentence, given: list[Any], where: str) -> Sentence:
    spans = sorted({_span(item, sentence.text, where) for item in given})
    for one, other in pairwise(spans):
        if other.start < one.end:
            both = " and ".join(repr(sentence.text[span.start : span.end]) for span in (one, other))
            raise ConfliflowError(f"{where}: the spans {both} overlap. Keep one of them.")
    return replace(sentence, spans=tuple(spans))


def _span(item: Any, text: str, where: str) -> Span:
    fields: Any = item if isinstance(item, dict) else {}
    try:
        start, end, label = (
            item
            if not fields
            else (
                fields.get("start", fields.get("start_offset")),
                fields.get("end", fields.get("end_offset")),
                fields.get("label") or fields["labels"][0],
            )
        )
        start, end = int(start), int(end)
    except (KeyError, IndexError, TypeError, ValueError):
        raise ConfliflowError(f"{where}: {item!r} is not a start, an end and a label.") from None
    if "labels" in fields and text[start:end] != fields.get("text"):
        # Label Studio's editor may count in UTF-16, where an emoji is two.
        units = text.encode("utf-16-le")
        if 2 * end <= len(units):
            start, end = (len(units[: 2 * n].decode("utf-16-le", "ignore")) for n in (start, end))
    marked = text[start:end]
    if not (0 <= start < end <= len(text) and marked.strip()):
        raise ConfliflowError(
            f"{where}: the span from {start} to {end} marks nothing in a text of {len(text)} "
            "characters."
        )
    # A mouse often takes in the space beside a word.
    return Span(end - len(marked.lstrip()), start + len(marked.rstrip()), str(label))
