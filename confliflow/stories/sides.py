"""Dealing whole stories to the sides of a split."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from confliflow.files import short_hash
from confliflow.stories.overlap import Overlap, overlap_groups

# Dev picks epochs and thresholds, the gate decides promotion, and test only reports.
PROJECT_SHARES = {"train": 0.55, "dev": 0.15, "gate": 0.15, "test": 0.15}


def deal_sides(
    texts: Sequence[str], shares: Mapping[str, float], sealed: Mapping[str, str]
) -> list[str | None]:
    """A side for each text, so that no two sides hold texts that overlap.

    A story that touches a `sealed` text joins that text's side. One that touches two sides gets
    None. The others fill the side that is furthest below its share.
    """
    groups = overlap_groups(texts).tolist()
    sealed_sides = list(sealed.values())
    touched = defaultdict(set)
    for row, known in Overlap(list(sealed)).pairs(texts):
        touched[groups[row]].add(sealed_sides[known])

    sizes = Counter(groups)
    filled = Counter(sealed_sides)
    side_of: dict[int, str | None] = {}
    # Large stories go first, while train has room for them. A hash shuffles the rest.
    order = sorted(zip(groups, texts, strict=True), key=lambda g: (-sizes[g[0]], short_hash(g[1])))
    for group in dict.fromkeys(group for group, _ in order):
        if len(touched[group]) > 1:
            side_of[group] = None
            continue
        (side,) = touched[group] or [
            min(shares, key=lambda s: (filled[s] + sizes[group] / 2) / shares[s])
        ]
        side_of[group] = side
        filled[side] += sizes[group]
    return [side_of[group] for group in groups]
