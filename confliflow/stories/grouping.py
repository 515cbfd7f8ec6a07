"""Grouping syndicated and lightly edited copies, in memory that holds no text."""

from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from confliflow.stories.facts import facts_differ
from confliflow.stories.shingles import shingles

# A text is indexed under its smallest shingle hashes, which its copies largely share.
KEYS = 48
MIN_SHARED_KEYS = 3
HOLDERS_PER_KEY = 4
CANDIDATES = 8
CHUNK = 8192
# A copy holds this share of the shorter text, and this share of the longer.
MIN_OF_SHORTER = 0.55
MIN_OF_LONGER = 0.3


class StoryIndex:
    """Texts in order of arrival. Each joins the story of the earlier text that it best copies.

    Later texts never change the story of an earlier one, so stories hold as a corpus grows.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "texts"
        self._path.touch()
        self._offsets = array("q", [0])
        self._keys = [np.zeros((0, KEYS), np.uint32)]

    def add(self, texts: Sequence[str]) -> None:
        keys = np.zeros((len(texts), KEYS), np.uint32)
        with self._path.open("ab") as file:
            for row, (text, run) in enumerate(zip(texts, shingles(texts), strict=True)):
                keys[row, : len(run)] = run[:KEYS].astype(np.uint32)  # the low half is random
                for part in (run.tobytes(), text.encode()):
                    self._offsets.append(self._offsets[-1] + file.write(part))
        self._keys.append(keys)

    def copies(self, settled: Sequence[bool]) -> Iterator[tuple[int, int]]:
        """Yield (copy, earlier original) in order, for the texts that are not yet `settled`."""
        with self._path.open("rb") as file:

            def part(number: int) -> bytes:
                file.seek(self._offsets[number])
                return file.read(self._offsets[number + 1] - self._offsets[number])

            for text, earlier in self._candidates():
                if settled[text]:
                    continue
                run = np.frombuffer(part(2 * text), np.uint64)
                likeness = {
                    e: _likeness(run, np.frombuffer(part(2 * e), np.uint64)) for e in earlier
                }
                for other in sorted(earlier, key=lambda e: -likeness[e]):
                    if likeness[other] == 0:
                        break
                    if likeness[other] == 1 or not facts_differ(
                        part(2 * text + 1).decode(), part(2 * other + 1).decode()
                    ):
                        yield text, other
                        break

    def _candidates(self) -> Iterator[tuple[int, list[int]]]:
        """For each text, the earlier ones that share most keys with it; rare keys count more."""
        self._keys = [np.concatenate(self._keys)]
        keys = self._keys[0].ravel()
        # Sorting each key together with its place is several times as fast as an argsort.
        packed = keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint32)
        packed.sort()
        order, ordered = packed.astype(np.uint32), (packed >> 32).astype(np.uint32)
        del packed
        place = np.empty_like(order)
        place[order] = np.arange(len(order), dtype=np.uint32)
        for start in range(0, len(keys), CHUNK * KEYS):
            entries = start + np.flatnonzero(keys[start : start + CHUNK * KEYS])
            rank = place[entries] - np.searchsorted(ordered, keys[entries])
            pairs, weights = [], []
            for back in range(1, HOLDERS_PER_KEY + 1):
                reach = rank >= back
                # The last look goes to the key's first holder, usually the original.
                steps = rank[reach] if back == HOLDERS_PER_KEY else back
                holders = order[place[entries[reach]] - steps] // KEYS
                pairs.append(entries[reach] // KEYS << 32 | holders)
                weights.append(1 / rank[reach])
            pair, inverse, shared = np.unique(
                np.concatenate(pairs), return_inverse=True, return_counts=True
            )
            weight = np.bincount(inverse, np.concatenate(weights))
            held = np.count_nonzero(self._keys[0][start // KEYS :][:CHUNK], axis=1)
            enough = shared >= np.minimum(MIN_SHARED_KEYS, held[(pair >> 32) - start // KEYS])
            found: dict[int, list[int]] = {}
            for both in pair[enough][np.argsort(-weight[enough], kind="stable")].tolist():
                found.setdefault(both >> 32, []).append(both & 0xFFFFFFFF)
            yield from ((text, found[text][:CANDIDATES]) for text in sorted(found))


def _likeness(run: np.ndarray, other: np.ndarray) -> float:
    """The share of the longer text that is in both, or 0 if too little for a copy."""
    shared = len(np.intersect1d(run, other, assume_unique=True))
    shorter, longer = sorted((len(run), len(other)))
    is_copy = shared >= MIN_OF_SHORTER * shorter and shared >= MIN_OF_LONGER * longer
    return shared / longer if is_copy else 0.0
