"""Reading token labels: CoNLL, tokens with tags, Label Studio's and doccano's spans, and ACE."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from confliflow.articles import read_article
from confliflow.errors import ConfliflowError
from confliflow.files import Place, Places, find_files, kind_of, visible_files
from confliflow.settings import LabelSettings
from confliflow.tables import TABLE_KINDS, column, find_column, read_batches, texts_of, with_columns
from confliflow.tagged.ace import MENTIONS, read_ace
from confliflow.tagged.cells import are_spans, are_tags, as_list, with_spans, with_tags
from confliflow.tagged.conll import CONLL_KINDS, LINE, is_conll, read_conll
from confliflow.tagged.sentence import Sentence, joined, located

TOKEN_KINDS = (*TABLE_KINDS, *CONLL_KINDS, ".sgm")
# Predictions come first: a gold column under another name may have passed through beside them.
LABEL_COLUMNS = ("tags", "spans", "ner_tags", "labels", "label", "entities")


def has_token_labels(place: Place, settings: LabelSettings = LabelSettings()) -> bool:
    path = Path(place)
    files = visible_files(path) if path.is_dir() else [path] * path.exists()
    first = next((file for file in files if kind_of(file) in TABLE_KINDS), None)
    if first is None or is_conll(first):
        return any(kind_of(file) in TOKEN_KINDS for file in files)
    try:
        return _label_column(next(read_batches(first, ())), settings) is not None
    except ConfliflowError:  # such as a missing header, which the reader of labels explains
        return False


def token_batches(places: Places, settings: LabelSettings) -> Iterator[tuple[Path, pa.Table]]:
    """Tables that have the text column, and `tokens` as lists if their rows came tokenised."""
    for path in find_files(places, TOKEN_KINDS):
        rows = 0
        for batch in _batches(path, settings):
            if name := find_column("tokens", batch.column_names):
                tokens = [
                    [str(token) for token in as_list(cell, f"{path}, row {row}") or ()]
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
    return [
        Sentence(
            own, (), located(tokens, own) if tokens else None, None, code.strip().lower() or None
        )
        for own, tokens, code in zip(
            texts_of(batch, text), column(batch, "tokens"), texts_of(batch, "language"), strict=True
        )
    ]


def read_sentences(places: Places, settings: LabelSettings) -> list[Sentence | None]:
    """Each row with its labels, or None if it was not coded."""
    rows: list[Sentence | None] = []
    counts: dict[Path, int] = {}
    names: dict[Path, str | None] = {}
    for path, batch in token_batches(places, settings):
        if path not in names:
            is_own = kind_of(path) == ".sgm" or is_conll(path)
            names[path] = _label_column(batch, LabelSettings() if is_own else settings)
        if (name := names[path]) is None:
            raise ConfliflowError(f"{path} has no token labels: no tags, and no spans.")
        parts = sentences_of(batch, settings.text), column(batch, name), column(batch, LINE)
        for sentence, cell, line in zip(*parts, strict=True):
            counts[path] = counts.get(path, 0) + 1
            where = f"{path}, row {counts[path]}" + (f" (line {line})" if line else "")
            given = as_list(cell, where)
            has_tags = "tokens" in batch.column_names and not are_spans(given) and name != "spans"
            label = with_tags if has_tags else with_spans
            rows.append(None if given is None else label(sentence, given, where))
    return rows


def sentence_faults(rows: Sequence[Sentence | None]) -> list[str | None]:
    return ["not coded" if not row else None if row.text.strip() else "no text" for row in rows]


def _batches(path: Path, settings: LabelSettings) -> Iterator[pa.Table]:
    label = settings.columns[0] if settings.columns else None
    if kind_of(path) == ".sgm":
        row = read_ace(path, label if label in MENTIONS else "events")
        yield pa.Table.from_pylist([row]).rename_columns({"text": settings.text})
    elif is_conll(path):
        yield read_conll(path, None if settings.text == "text" else settings.text, label)
    elif kind_of(path) == ".txt":
        yield pa.table({"origin": [str(path)], settings.text: [read_article(path)]})
    else:
        for batch in read_batches(path, _key_column(path, settings)):
            yield _with_tokens(batch, settings)


def _key_column(path: Path, settings: LabelSettings) -> list[str]:
    """The one column that the rows cannot do without."""
    for name in ("tokens", settings.text, *(settings.columns or ["tags"])):
        with suppress(ConfliflowError):
            next(read_batches(path, [name]))
            return [name]
    return [settings.text]


def _with_tokens(batch: pa.Table, settings: LabelSettings) -> pa.Table:
    """Tags that came with no tokens belong to the words of the text, if there is one."""
    name = _label_column(batch, settings)
    if not name or "tokens" in batch.column_names or not are_tags(column(batch, name)):
        return batch
    rows = zip(texts_of(batch, settings.text), column(batch, name), strict=True)
    tokens = [text.split() or [""] * len(as_list(tags, name) or ()) for text, tags in rows]
    return with_columns(batch, {"tokens": tokens})


def _label_column(batch: pa.Table, settings: LabelSettings) -> str | None:
    has_tokens = find_column("tokens", batch.column_names)
    for wanted in settings.columns[:1] or LABEL_COLUMNS:
        if name := find_column(wanted, batch.column_names):
            cells = [cell for cell in column(batch, name) if cell and cell != "[]"]
            is_list = bool(cells) and str(cells[0]).lstrip().startswith("[")
            if wanted == "spans" or (
                is_list and (has_tokens or are_tags(cells) or are_spans(as_list(cells[0], "")))
            ):
                return name
    return None
