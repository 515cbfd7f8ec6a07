"""A corpus as blocks of tokens on disk. Memory holds a few numbers for each block, and no text."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from confliflow.errors import ConfliflowError
from confliflow.files import short_hash
from confliflow.modeling.packing import by_tokens
from confliflow.modeling.windows import Windows
from confliflow.progress import track
from confliflow.stories.grouping import StoryIndex
from confliflow.tables import texts_of
from confliflow.tally import Tally

HELD_OUT_SHARE = 0.05
MAX_HELD_OUT_STORIES = 40
TOKENS, INDEX = "tokens.int32", "blocks.npz"


@dataclass(frozen=True)
class Blocks:
    """Blocks by number. Each is one window of one article."""

    tokens: np.ndarray
    bounds: np.ndarray
    training: np.ndarray
    held_out: np.ndarray

    @classmethod
    def open(cls, folder: Path) -> "Blocks":
        with np.load(folder / INDEX) as index:
            return cls(np.memmap(folder / TOKENS, np.int32, "r"), **index)

    def __getitem__(self, block: int) -> np.ndarray:
        return np.array(self.tokens[self.bounds[block] : self.bounds[block + 1]])

    def lengths(self, blocks: np.ndarray) -> np.ndarray:
        return self.bounds[blocks + 1] - self.bounds[blocks]

    def batches(self, tokens: int, seed: int) -> Iterator[np.ndarray]:
        """The training blocks of each step, without end, in a new order for each epoch."""
        random = np.random.default_rng(seed)
        while True:
            order = random.permutation(self.training)
            yield from (order[run] for run in by_tokens(self.lengths(order), tokens))


def tokenize(batches: Iterable[pa.Table], windows: Windows, folder: Path) -> Tally:
    """Train on the first copy of each story, and hold a few stories out to measure the loss on."""
    lengths, row_of, stories, ungrouped = (array("q") for _ in range(4))
    index = StoryIndex(folder)
    with (folder / TOKENS).open("wb") as file:
        for batch in track(batches, "tokenising", "rows", size=len):
            texts, given = texts_of(batch), texts_of(batch, "story")
            # A corpus that has not been through `clean` is grouped here.
            loose = [row for row, story in enumerate(given) if not story]
            index.add([texts[row] for row in loose])
            ungrouped.extend(len(stories) + row for row in loose)
            for text, story, blocks in zip(texts, given, windows(texts), strict=True):
                for block in blocks if len(blocks[0]) > 2 else ():
                    file.write(block.tobytes())
                    lengths.append(len(block))
                    row_of.append(len(stories))
                stories.append(int(short_hash("held out", story or text)[:15], 16))
    for copy, original in index.copies([False] * len(ungrouped)):
        stories[ungrouped[copy]] = stories[ungrouped[original]]

    with_text = np.unique(row_of)
    if not len(with_text):
        raise ConfliflowError("The corpus is empty: no row has text to pre-train on.")
    # Sorted by the hash of their story, so the first few are a random sample.
    firsts = with_text[np.unique(np.array(stories)[with_text], return_index=True)[1]]
    count = min(int(np.ceil(HELD_OUT_SHARE * len(firsts))), MAX_HELD_OUT_STORIES, len(firsts) - 1)
    np.savez(
        folder / INDEX,
        bounds=np.r_[0, np.cumsum(lengths)],
        training=np.flatnonzero(np.isin(row_of, firsts[count:])),
        held_out=np.flatnonzero(np.isin(row_of, firsts[:count])),
    )
    rejected = {
        "no text": len(stories) - len(with_text),
        "copy of a story": len(with_text) - len(firsts),
        "held out to measure the loss": count,
    }
    return Tally(len(stories), len(firsts) - count, rejected)
