"""The leak guard: what training may see of the corpus."""

from pathlib import Path

from confliflow.articles import divide
from confliflow.preprocessing.splits import read_seal
from confliflow.progress import track
from confliflow.stories.overlap import Overlap
from confliflow.tables import read_batches, table_writer, texts_of
from confliflow.tally import Tally

REASON = "near-copy of a held-out row"


def guard(corpus: Path, seal: Path, out: Path, rejects: Path) -> Tally:
    """Hold back every story of which any copy overlaps a text that is sealed outside train."""
    held_out = Overlap([text for text, side in read_seal(seal).items() if side != "train"])
    leaking = set()
    for batch in track(read_batches(corpus), "guarding", "rows", size=len):
        stories = texts_of(batch, "story")
        leaking |= {stories[row] for row, _ in held_out.pairs(texts_of(batch))}
    rows = 0
    with table_writer(out) as writer, table_writer(rejects) as rejects_writer:
        for batch in read_batches(corpus):
            rows += len(batch)
            reasons = [REASON if story in leaking else None for story in texts_of(batch, "story")]
            kept, dropped = divide(batch, reasons)
            # Training reads no more than this, so a change in any other column retrains nothing.
            writer.add(kept.select(["id", "story", "text"]))
            rejects_writer.add(dropped)
    return Tally(rows, writer.rows, {REASON: rejects_writer.rows})
