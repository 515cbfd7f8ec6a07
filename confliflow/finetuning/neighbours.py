"""Each vector's nearest others: exactly for small sets, and by cells for large ones."""

import math

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor

from confliflow.progress import track

EXACT_ROWS = 20_000
CELLS_SEARCHED = 24
DISTANCES_AT_ONCE = 1 << 22


def nearest(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and distances, rows by `count`, nearest first. A gap is infinitely far."""
    points = torch.from_numpy(np.asarray(vectors - vectors.mean(0), np.float32))
    everyone = torch.arange(len(points))
    found = everyone[:, None].repeat(1, count)
    squares = torch.full(found.shape, math.inf)
    cells = _cells(points) if len(points) > EXACT_ROWS else [(everyone, everyone)]
    for members, seekers in track(cells, "finding neighbours", "cells", len(cells)):
        for some in seekers.split(max(DISTANCES_AT_ONCE // len(members), 1)):
            # One more than needed, since a row may find itself.
            near, places = _closest(points[some], points[members], count + 1)
            near[members[places] == some[:, None]] = math.inf
            squares[some], best = torch.cat([squares[some], near], 1).topk(count, largest=False)
            found[some] = torch.cat([found[some], members[places]], 1).gather(1, best)
    return found.numpy(), squares.clamp(min=0).sqrt().numpy()


def _closest(points: Tensor, among: Tensor, count: int) -> tuple[Tensor, Tensor]:
    partial = torch.addmm(among.square().sum(1), points, among.T, alpha=-2)
    squares, places = partial.topk(min(count, len(among)), largest=False)
    return squares + points.square().sum(1, keepdim=True), places


def _cells(points: Tensor) -> list[tuple[Tensor, Tensor]]:
    """For each k-means cell, the rows that lie in it and the rows that should look there."""
    count = round(math.sqrt(len(points)))
    sample = points[np.random.default_rng(0).permutation(len(points))[: 40 * count]]
    means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0).fit(sample.numpy())
    centres = torch.from_numpy(means.cluster_centers_)
    near = torch.cat([_closest(some, centres, CELLS_SEARCHED)[1] for some in points.split(8192)])

    def by_cell(cells: Tensor) -> tuple[Tensor, ...]:
        rows = cells.flatten().argsort(stable=True) // cells.shape[1]
        return rows.split(cells.flatten().bincount(minlength=count).tolist())

    return [cell for cell in zip(by_cell(near[:, :1]), by_cell(near), strict=True) if len(cell[0])]
