"""Word vectors in the text format of fastText and MUSE."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from confliflow.errors import ConfliflowError
from confliflow.files import Place, atomic_file
from confliflow.text_files import read_lines

MAX_WORDS = 200_000  # of each file, as in MUSE. The files list the commonest words first.


@dataclass(frozen=True)
class WordVectors:
    words: list[str]
    matrix: np.ndarray

    @classmethod
    def read(cls, places: Sequence[Place]) -> "WordVectors":
        """Several files must share one space. The first that has a word gives its vector."""
        vectors: dict[str, np.ndarray] = {}
        width = 0
        for path in map(Path, places):
            for number, line in enumerate(islice(read_lines(path), MAX_WORDS + 1), 1):
                word, *values = line.rstrip("\r\n ").split(" ")
                if not values or (number == 1 and len(values) == 1 and word.isdecimal()):
                    continue
                width = width or len(values)
                vectors.setdefault(word, _vector(values, width, f"{path}, line {number}"))
            if not vectors:
                raise ConfliflowError(f"{path} holds no word vectors.")
        return cls(list(vectors), np.stack(list(vectors.values())))

    def write(self, out: Place) -> None:
        numbers = " ".join(["%.5f"] * self.matrix.shape[1])
        with atomic_file(Path(out)) as path, path.open("w", encoding="utf-8") as file:
            file.write(f"{len(self.words)} {self.matrix.shape[1]}\n")
            for word, vector in zip(self.words, self.matrix, strict=True):
                file.write(f"{word} {numbers % tuple(vector.tolist())}\n")


def _vector(values: list[str], width: int, where: str) -> np.ndarray:
    try:
        vector = np.array(values, np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if len(vector) != width or not np.isfinite(vector).all():
        raise ConfliflowError(f"{where}: expected a word and then {width} numbers.")
    return vector
