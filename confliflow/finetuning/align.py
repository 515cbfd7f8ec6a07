"""Rotating one language's word vectors into another's space (Conneau et al. 2018)."""

import re
from pathlib import Path

import numpy as np
import torch
from scipy.linalg import orthogonal_procrustes
from sklearn.preprocessing import normalize

from confliflow.errors import ConfliflowError
from confliflow.files import Place
from confliflow.tally import Tally
from confliflow.text_files import read_text
from confliflow.word_vectors import WordVectors

NEIGHBOURS = 10
COMMON_WORDS = 15_000  # only these are trusted to find new pairs
REFINEMENTS = 5
MIN_PAIRS = 10


def align(source: Place, target: Place, out: Place, *, dictionary: Place | None = None) -> Tally:
    """Write the source's vectors, rotated. With no dictionary, equal words are paired."""
    ours, theirs = WordVectors.read([source]), WordVectors.read([target])
    if ours.matrix.shape[1] != theirs.matrix.shape[1]:
        raise ConfliflowError(f"{source} and {target} hold vectors of different sizes.")
    given = read_dictionary(Path(dictionary)) if dictionary else [(w, w) for w in ours.words]
    rows, others = ({word: n for n, word in enumerate(side.words)} for side in (ours, theirs))
    # Dictionaries differ in which language comes first. The right way round finds more words.
    found = (
        [(rows[a], others[b]) for a, b in pairs if a in rows and b in others]
        for pairs in (given, [pair[::-1] for pair in given])
    )
    seeds = np.array(max(found, key=len))
    if len(seeds) < MIN_PAIRS:
        raise ConfliflowError(
            f"Only {len(seeds)} pairs of words are in both files. Give a --dictionary with more."
        )
    rotation = find_rotation(ours.matrix, theirs.matrix, seeds)
    WordVectors(ours.words, ours.matrix @ rotation).write(out)
    return Tally(len(ours.words), len(ours.words), figures={"pairs": len(seeds)})


def read_dictionary(path: Path) -> list[tuple[str, str]]:
    """Two words on a line, apart by space, a tab, a comma, a semicolon or hunalign's @."""
    lines = (re.split(r"\s+@\s+|[\s,;]+", line.strip()) for line in read_text(path).splitlines())
    return [(words[0], words[1]) for words in lines if len(words) == 2]


def find_rotation(source: np.ndarray, target: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Procrustes on the seed pairs, then again with the words that CSLS matches both ways."""
    source, target, pairs = normalize(source), normalize(target), seeds
    for left in reversed(range(REFINEMENTS + 1)):
        rotation = orthogonal_procrustes(source[pairs[:, 0]], target[pairs[:, 1]])[0]
        if left:
            ours, theirs = source[:COMMON_WORDS] @ rotation, target[:COMMON_WORDS]
            forth, back = translate(ours, theirs), translate(theirs, ours)
            mutual = np.flatnonzero(back[forth] == np.arange(len(forth)))
            pairs = np.r_[seeds, np.c_[mutual, forth[mutual]]]
    return rotation


def translate(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each unit vector, the best target by CSLS, which marks down words that are near all."""
    ours, theirs = torch.from_numpy(source), torch.from_numpy(target)
    count = min(NEIGHBOURS, len(ours))
    crowding = torch.cat([(some @ ours.T).topk(count)[0].mean(1) for some in theirs.split(1024)])
    return torch.cat(
        [(2 * some @ theirs.T - crowding).argmax(1) for some in ours.split(1024)]
    ).numpy()
