"""A corpus as blocks of tokens on disk, so that memory does not grow with it."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from confliflow.articles import first_copies
from confliflow.errors import ConfliflowError
from confliflow.files import short_hash
from confliflow.modeling.encoder import Windows
from confliflow.progress import track
from confliflow.tables import texts_of
from confliflow.tally import Tally

HELD_OUT_SHARE = 0.05
MAX_HELD_OUT_STORIES = 64


@dataclass(frozen=True)
class Blocks:
    """Blocks by number. Each is one window of one article."""

    tokens: np.ndarray
    bounds: np.ndarray
    training: np.ndarray
    held_out: np.ndarray
    digest: str

    def __getitem__(self, block: int) -> np.ndarray:
        return np.array(self.tokens[self.bounds[block] : self.bounds[block + 1]])

    def lengths(self, blocks: np.ndarray) -> list[int]:
        lengths: list[int] = (self.bounds[blocks + 1] - self.bounds[blocks]).tolist()
        return lengths


def tokenize(batches: Iterable[pa.Table], windows: Windows, folder: Path) -> tuple[Blocks, Tally]:
    """Tokenise one copy of each story, and hold a few stories out to measure the loss on."""
    rows, rejected = 0, Counter[str]()
    seen: set[str] = set()
    lengths: list[int] = []
    story_of: list[int] = []
    lots: list[int] = []
    content = hashlib.sha256()
    with (folder / "tokens").open("wb") as file:
        for batch in track(batches, "tokenising", "batches"):
            rows += len(batch)
            texts = texts_of(batch)
            firsts = list(first_copies(batch, seen))
            for text, first, blocks in zip(texts, firsts, windows(texts), strict=True):
                if len(blocks[0]) == 2 or not first:
                    rejected["no text" if len(blocks[0]) == 2 else "copy of a story"] += 1
                    continue
                for block in blocks:
                    file.write(block.tobytes())
                    content.update(block.tobytes())
                    lengths.append(len(block))
                    story_of.append(len(lots))
                lots.append(int(short_hash("held out", text)[:15], 16))
    if not lots:
        raise ConfliflowError("The corpus is empty: no row has text to pre-train on.")
    count = min(int(np.ceil(HELD_OUT_SHARE * len(lots))), MAX_HELD_OUT_STORIES, len(lots) - 1)
    held_out = np.isin(story_of, np.argsort(lots)[:count])
    blocks_on_disk = Blocks(
        tokens=np.memmap(folder / "tokens", np.int32, "r"),
        bounds=np.cumsum([0, *lengths]),
        training=np.flatnonzero(~held_out),
        held_out=np.flatnonzero(held_out),
        digest=content.hexdigest(),
    )
    rejected["held out to measure the loss"] = count
    return blocks_on_disk, Tally(rows, len(lots) - count, rejected)
