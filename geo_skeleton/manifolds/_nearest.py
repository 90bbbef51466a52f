"""Exact nearest neighbours, from one block of the distance matrix at a time."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Distance = Callable[[Tensor, Tensor], Tensor]

#: A block has at most this many distances, and its queries and points at most this many coordinates each.
_BLOCK = 1 << 22


def search(
    cdist: Distance, dist: Distance, queries: Tensor, points: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    numbers = points[0].numel()
    distances, indices = [], []
    for group in queries.split(max(1, min(math.isqrt(_BLOCK), _BLOCK // (numbers * count)))):
        width = max(count, _BLOCK // max(len(group), numbers))
        chosen = _indices(cdist, group.detach(), points.detach().split(width), count)
        # Measured again, so that they are differentiable and are those of `dist` to the last digit.
        found, order = dist(group[:, None], points[chosen]).sort(stable=True)
        distances.append(found)
        indices.append(chosen.gather(1, order))
    return torch.cat(distances), torch.cat(indices)


def _indices(cdist: Distance, queries: Tensor, blocks: tuple[Tensor, ...], count: int) -> Tensor:
    best, indices = cdist(queries, blocks[0]).topk(count, largest=False)
    offset = len(blocks[0])
    for block in blocks[1:]:
        distances = cdist(queries, block)
        # Few rows of a late block hold anything nearer, and a minimum costs far less than a selection.
        rows = (~(distances.amin(1) >= best[:, -1])).nonzero()[:, 0]
        nearer, places = distances[rows].topk(min(count, len(block)), largest=False)
        best[rows], order = torch.cat([best[rows], nearer], 1).topk(count, largest=False)
        indices[rows] = torch.cat([indices[rows], places + offset], 1).gather(1, order)
        offset += len(block)
    return indices.sort().values
