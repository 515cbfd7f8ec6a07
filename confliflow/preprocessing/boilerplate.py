"""Lines that an outlet repeats from article to article."""

from array import array
from bisect import bisect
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
    """Count every text, then strip each.

    A text is judged by what had been crawled when it came. Later crawls would otherwise change
    its words, and with them its labels.
    """

    def __init__(self) -> None:
        self._lines: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self._line_crawls: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._article_crawls: defaultdict[str, list[int]] = defaultdict(list)
        self._repeated: dict[str, dict[int, list[int]]] = {}

    def count(self, outlet: str, text: str, crawl: int) -> None:
        lines = set(text.split("\n"))
        self._lines[outlet].extend(map(hash, lines))
        self._line_crawls[outlet].extend([crawl] * len(lines))
        self._article_crawls[outlet].append(crawl)

    def strip(self, outlet: str, text: str, crawl: int) -> str:
        if outlet not in self._repeated:
            self._repeated[outlet] = self._sightings(outlet)
            self._article_crawls[outlet].sort()
        repeated = self._repeated[outlet]
        enough = max(MIN_ARTICLES, MIN_SHARE * bisect(self._article_crawls[outlet], crawl))
        kept = "\n".join(
            line
            for number, line in enumerate(text.split("\n"))
            if bisect(repeated.get(hash(line), ()), crawl) < enough
            or (number < DATELINE_LINES and line.count(" ") < DATELINE_WORDS)
        )
        return kept if len(kept) >= (1 - MAX_REMOVED_SHARE) * len(text) else text

    def _sightings(self, outlet: str) -> dict[int, list[int]]:
        """For each line that comes often, the crawl of each article that holds it, in order."""
        lines, crawls = (
            np.asarray(self._lines.pop(outlet)),
            np.asarray(self._line_crawls.pop(outlet)),
        )
        order = np.lexsort((crawls, lines))
        distinct, starts, counts = np.unique(lines[order], return_index=True, return_counts=True)
        return {
            int(distinct[n]): crawls[order[starts[n] : starts[n] + counts[n]]].tolist()
            for n in np.flatnonzero(counts >= MIN_ARTICLES)
        }
