"""The stories of a corpus that have no label yet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from confliflow.articles import divide, first_copies
from confliflow.stories.overlap import Overlap
from confliflow.tables import texts_of


def unlabelled(
    batches: Iterable[pa.Table], labelled: Sequence[str], rejected: Counter[str]
) -> Iterator[pa.Table]:
    """One row for each story that overlaps no labelled text. The others go into `rejected`."""
    known = Overlap(labelled)
    seen: set[str] = set()
    for batch in batches:
        texts = texts_of(batch)
        copies = {row for row, _ in known.pairs(texts)}
        reasons = [
            _fault(text, row in copies, is_first)
            for row, (text, is_first) in enumerate(
                zip(texts, first_copies(batch, seen), strict=True)
            )
        ]
        rejected.update(filter(None, reasons))
        yield divide(batch, reasons)[0]


def _fault(text: str, is_labelled: bool, is_first: bool) -> str | None:
    if not text.strip():
        return "no text"
    if is_labelled:
        return "already labelled"
    return None if is_first else "copy of a story"
