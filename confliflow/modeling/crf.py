"""A linear-chain CRF over BIO tags (Lafferty et al. 2001; M'hamdi et al. 2019, eq. 1)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn


class Crf(nn.Module):
    """Tag 0 is O. Tags 2k + 1 and 2k + 2 begin and continue a span of type k.

    Sequences come end to end, as `emissions` (words by tags) and their `lengths`. A span cannot
    be continued unless it was begun: such paths get no probability, and are never decoded.
    """

    def __init__(self, types: int) -> None:
        super().__init__()
        tags = torch.arange(2 * types + 1)
        # The last row is the step from the start of a sequence.
        self.transitions = nn.Parameter(torch.zeros(len(tags) + 1, len(tags)))
        self.endings = nn.Parameter(torch.zeros(len(tags)))
        before = torch.cat([tags, tags[:1]])[:, None]
        allowed = (tags % 2 == 1) | (tags == 0) | (before == tags) | (before == tags - 1)
        self.barred = nn.Buffer(~allowed, persistent=False)

    def negative_log_likelihood(
        self, emissions: Tensor, tags: Tensor, lengths: Sequence[int]
    ) -> Tensor:
        """Summed over the sequences."""
        ends = torch.tensor(lengths, device=tags.device).cumsum(0) - 1
        before = tags.roll(1).index_fill(0, (ends + 1) % len(tags), len(self.endings))
        score = (
            emissions.gather(1, tags[:, None]).sum()
            + self.transitions[before, tags].sum()
            + self.endings[tags[ends]].sum()
        )
        return (self._log_partition(emissions, ends, lengths) - score).float()

    def _log_partition(self, emissions: Tensor, ends: Tensor, lengths: Sequence[int]) -> Tensor:
        """The forward algorithm on scaled probabilities, so that a step is one matrix product."""
        steps = self._steps().double().exp()
        emissions = emissions.double().index_add(
            0, ends, self.endings.double().expand(len(ends), -1)
        )
        peaks = emissions.detach().amax(1, keepdim=True)
        order, sizes = _by_step(lengths)
        odds = (emissions - peaks).clamp(min=-300).exp()[torch.from_numpy(order).to(ends.device)]
        reach, totals = steps[-1:], []
        for own in odds.split(sizes):
            paths = reach[: len(own)] * own
            totals.append(paths.sum(1, keepdim=True))
            reach = (paths / totals[-1]) @ steps[:-1]
        return torch.cat(totals).log().sum() + peaks.sum()

    @torch.no_grad()
    def decode(self, emissions: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
        """The best valid tags (Viterbi). No sequence may be empty."""
        steps = self._steps().cpu().numpy()
        arrivals = np.ascontiguousarray(steps[:-1].T)
        emissions = emissions.copy()
        emissions[np.cumsum(lengths) - 1] += self.endings.cpu().numpy()
        order, sizes = _by_step(lengths)
        scores = np.split(emissions[order], np.cumsum(sizes)[:-1])
        scores[0] += steps[-1]
        for before, own in pairwise(scores):
            own += (before[: len(own), None] + arrivals).max(2)
            own -= own.max(1, keepdims=True)  # or a long text would run out of precision
        chosen = [np.zeros(0, int)]
        for own in reversed(scores):
            own[: len(chosen[-1])] += arrivals[chosen[-1]]
            chosen.append(own.argmax(1))
        tags = np.empty(len(order), int)
        tags[order] = np.concatenate(chosen[::-1])
        return tags

    def _steps(self) -> Tensor:
        return self.transitions.masked_fill(self.barred, -torch.inf)


def _by_step(lengths: Sequence[int]) -> tuple[np.ndarray, list[int]]:
    """All first words, then all second ones, longest sequence first; and how many each step has."""
    sizes = np.asarray(lengths)
    sequence = np.repeat(np.arange(len(sizes)), sizes)
    step = np.arange(len(sequence)) - (sizes.cumsum() - sizes)[sequence]
    return np.lexsort((sequence, -sizes[sequence], step)), np.bincount(step).tolist()
