"""Picking the stories to label next, and handing them to coders."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pyarrow as pa

from confliflow.articles import sample_batches
from confliflow.codebook import Codebook
from confliflow.errors import ConfliflowError
from confliflow.files import Place, Places, atomic_file, write_json
from confliflow.finetuning.linear import probe_scores
from confliflow.finetuning.picking import doubt_of, next_round
from confliflow.finetuning.pool import unlabelled
from confliflow.labels import PICKED_FOR, RANDOM, Labels, read_labels
from confliflow.modeling.coder import Coder
from confliflow.modeling.saved import text_key
from confliflow.modeling.vectors import centred, embed
from confliflow.progress import log, track
from confliflow.settings import MINILM, LabelSettings, SampleSettings
from confliflow.stories.overlap import overlap_groups
from confliflow.tables import (
    check_new,
    check_output,
    in_batches,
    read_tables,
    texts_of,
    with_columns,
    write_table,
)
from confliflow.tables.columns import as_text
from confliflow.tally import Tally

# Under this many labels, a model's doubts are noise.
ENOUGH_TO_DOUBT = 50
LEAD_CHARACTERS = 800  # tell what a story is about, at a quarter of the cost
DEFAULT_COLUMNS = ("who", "what", "where")


def sample(
    corpus: Places,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    settings: SampleSettings = SampleSettings(),
    *,
    labels: Place | None = None,
    model: Place | None = None,
    base: str | Path = MINILM,
) -> Tally:
    """Write rows with blank label columns: a table, or Label Studio tasks if `out` ends in .json.

    The picks are diverse until there are `labels` or a `model`, and uncertain from then on.
    A few are always drawn at random, for the test split.
    """
    out = Path(out)
    check_new(out)
    if out.suffix.lower() != ".json":
        check_output(out)
    given = read_labels(labels, columns) if labels else None
    coder = Coder.load(model) if model else None
    choices = _choices(columns, given, coder)
    rejected: Counter[str] = Counter()
    pool = _candidates(corpus, given, coder, settings, rejected)

    gold = given.where(given.is_usable_gold) if given else None
    known = gold.texts if gold and not coder and len(gold) >= ENOUGH_TO_DOUBT else []
    vectors = centred(embed(base, [text[:LEAD_CHARACTERS] for text in known + texts_of(pool)]))
    doubts = []
    if coder:
        doubts = [_model_doubt(coder, texts_of(pool))]
    elif gold and known:
        for component in gold.components:
            scores = probe_scores(component, vectors, component.targets(gold.table))
            doubts.append(doubt_of(component, scores[len(known) :]))
    doubt = np.mean(doubts, axis=0) if doubts else None
    picks, is_random = next_round(vectors[len(known) :], doubt, settings.size, settings.seed)

    reason = "uncertainty" if doubts else "diversity"
    reasons = [RANDOM if drawn else reason for drawn in is_random]
    rows = with_columns(_unanswered(pool.take(picks), choices), {PICKED_FOR: reasons})
    if out.suffix.lower() == ".json":
        _write_tasks(out, rows, choices)
    else:
        write_table(
            out, with_columns(rows, dict.fromkeys(choices, pa.nulls(len(rows), pa.string())))
        )
    rejected["not picked"] -= len(rows)
    return Tally(len(rows) + rejected.total(), len(rows), rejected, {PICKED_FOR: reason})


def _choices(
    columns: LabelSettings, given: Labels | None, coder: Coder | None
) -> dict[str, Sequence[str]]:
    """The columns that coders will fill, with the labels known for each."""
    components = given.components if given else coder.design.components if coder else ()
    book = Codebook.read(Path(columns.codebook)) if columns.codebook else None
    known = {
        name: ("0", "1") if component.kind == "flags" else component.labels
        for component in components
        for name in component.columns
    }
    names = columns.columns or known or (book and book.labels) or DEFAULT_COLUMNS
    return {name: (book and book.choices(name)) or known.get(name, ()) for name in names}


def _candidates(
    corpus: Places,
    given: Labels | None,
    coder: Coder | None,
    settings: SampleSettings,
    rejected: Counter[str],
) -> pa.Table:
    labelled = given.where(given.is_usable_gold).texts if given else []
    batches = unlabelled(read_tables(corpus), labelled, rejected)
    pool, left_out = sample_batches(batches, max(settings.candidates, settings.size))
    rejected["not picked"] = len(pool) + left_out
    if coder:
        pool = pool.filter(np.array([text_key(t) not in coder.seen for t in texts_of(pool)], bool))
    if not len(pool):
        raise ConfliflowError("The corpus has no story that is still to be labelled.")
    # Without a `story` column, near-copies have come this far.
    return pool.take(np.sort(np.unique(overlap_groups(texts_of(pool)), return_index=True)[1]))


def _model_doubt(coder: Coder, texts: Sequence[str]) -> np.ndarray:
    batches = track(in_batches(texts, 64), "coding", "rows", len(texts), len)
    components = coder.design.components
    return np.hstack([list(map(doubt_of, components, coder.scores(b))) for b in batches]).mean(0)


def _unanswered(rows: pa.Table, choices: Mapping[str, Sequence[str]]) -> pa.Table:
    """Without a model's answers, which would sway the coder."""
    answers = {f"{name}{ending}" for name in choices for ending in ("", "_scores", "_evidence")}
    answers |= {"model_id", "trained_on"}
    return rows.select([name for name in rows.column_names if name not in answers])


def _write_tasks(out: Path, rows: pa.Table, choices: Mapping[str, Sequence[str]]) -> None:
    tasks = [
        {"data": {name: as_text(cell) for name, cell in row.items()}} for row in rows.to_pylist()
    ]
    view = Element("View")
    SubElement(view, "Text", name="text", value="$text")
    for name, labels in choices.items():
        SubElement(view, "Header", value=name)
        kind = "single" if tuple(labels) == ("0", "1") else "multiple"
        question = SubElement(
            view, "Choices", name=name, toName="text", choice=kind, showInline="true"
        )
        for label in labels:
            SubElement(question, "Choice", value=label)
        if not labels:
            log.warning("No label of %r is known. Add its choices, or give --codebook", name)
    indent(view)
    with atomic_file(out.with_suffix(".xml")) as path:
        ElementTree(view).write(path, "utf-8")
    write_json(out, tasks)
