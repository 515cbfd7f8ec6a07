"""The leak guard: what training may see of the corpus."""

from collections.abc import Sequence
from pathlib import Path

from confliflow.articles import divide, stories_of
from confliflow.files import Places
from confliflow.preprocessing.splits import read_seal
from confliflow.progress import track
from confliflow.stories.overlap import Overlap
from confliflow.tables import read_tables, table_writer, texts_of
from confliflow.tally import Tally

REASON = "near-copy of a held-out row"


def guard(corpus: Path, seal: Path, out: Path, rejects: Path) -> Tally:
    """Hold back what overlaps a text that is sealed outside train."""
    held_out = [text for text, side in read_seal(seal).items() if side != "train"]
    return hold_back(corpus, held_out, out, rejects)


def hold_back(corpus: Places, held_out: Sequence[str], out: Path, rejects: Path | None) -> Tally:
    """Leave out every story of which any copy overlaps a held-out text."""
    known, leaking = Overlap(held_out), set()
    for batch in track(read_tables(corpus), "guarding", "rows", size=len):
        stories = stories_of(batch)
        leaking |= {stories[row] for row, _ in known.pairs(texts_of(batch))}
    rows = 0
    with table_writer(out) as writer, table_writer(rejects) as rejects_writer:
        for batch in read_tables(corpus):
            rows += len(batch)
            kept, dropped = divide(
                batch, [REASON if s in leaking else None for s in stories_of(batch)]
            )
            # Training reads no more than this, so a change in any other column retrains nothing.
            needed = [
                name for name in ("id", "story", "language", "text") if name in kept.column_names
            ]
            writer.add(kept.select(needed))
            rejects_writer.add(dropped)
    return Tally(rows, writer.rows, {REASON: rejects_writer.rows})
