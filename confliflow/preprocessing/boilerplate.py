"""Lines that an outlet repeats from article to article."""

from array import array
from collections import defaultdict

import numpy as np

MIN_ARTICLES = 5
MIN_SHARE = 0.05
# A text that is mostly repeated lines is a copy or a form, and those lines are its content.
MAX_REMOVED_SHARE = 0.5
# A short opening line may be a dateline, and the only place where the town is named.
DATELINE_LINES = 2
DATELINE_WORDS = 4


class Boilerplate:
    """Count every text, then strip each."""

    def __init__(self) -> None:
        self._lines: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self._articles: defaultdict[str, int] = defaultdict(int)
        self._repeated: dict[str, set[int]] = {}

    def count(self, outlet: str, text: str) -> None:
        self._lines[outlet].extend(map(hash, set(text.split("\n"))))
        self._articles[outlet] += 1

    def strip(self, outlet: str, text: str) -> str:
        if outlet not in self._repeated:
            lines, counts = np.unique(self._lines.pop(outlet), return_counts=True)
            enough = max(MIN_ARTICLES, MIN_SHARE * self._articles[outlet])
            self._repeated[outlet] = set(lines[counts >= enough].tolist())
        repeated = self._repeated[outlet]
        kept = "\n".join(
            line
            for number, line in enumerate(text.split("\n"))
            if hash(line) not in repeated
            or (number < DATELINE_LINES and line.count(" ") < DATELINE_WORDS)
        )
        return kept if len(kept) >= (1 - MAX_REMOVED_SHARE) * len(text) else text
