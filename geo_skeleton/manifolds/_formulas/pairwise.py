"""Distance matrices, in memory near the size of the result."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import compress, product

import numpy as np
import torch
from torch import Tensor

from ..._fuse import Fused, Operation, Signature, Tangents, ask_for_huge_pages, fused
from . import kendall, rotations, sphere
from .angles import root
from .procrustes import best_trace
from .reflections import mirror
from .total_spaces import Flat

# Entries of the intermediate array of one block, which should stay in cache.
_BLOCK = 1 << 20


class _Scratch(threading.local):
    """Kept between calls, since mapping fresh pages costs as much as the product that fills them."""

    def __init__(self) -> None:
        self.block = np.empty(_BLOCK)


_scratch = _Scratch()


def _blocks(rows: int, columns: int, entries_a_pair: int) -> Iterator[tuple[slice, slice]]:
    pairs = max(1, _BLOCK // entries_a_pair)
    # Wide blocks suit the matrix product better than square ones, and equal widths leave no sliver.
    widest = min(pairs, max(8 * math.isqrt(pairs), pairs // max(rows, 1)))
    width = math.ceil(columns / math.ceil(columns / widest)) if columns else 1
    height = pairs // width
    for top, left in product(range(0, rows, height), range(0, columns, width)):
        yield slice(top, top + height), slice(left, left + width)


class Pairwise(Operation):
    """`distance` between each of one set and each of another, a block of pairs at a time."""

    def __init__(self, name: str, distance: Fused) -> None:
        core = ",".join(distance.signature.inputs[0])
        super().__init__(
            f"{__name__}.{name}", Signature.parse(f"(a,{core}),(b,{core})->(a,b)"), self.all_pairs
        )
        self.distance = distance

    def all_pairs(self, xs: Tensor, ys: Tensor) -> Tensor:
        return self.distance.formula(*torch.broadcast_tensors(xs.unsqueeze(-3), ys.unsqueeze(-4)))[..., 0, 0]

    def compute(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        batch, sizes = self.signature.bind(tensors)
        result = tensors[0].new_empty(*batch, sizes["a"], sizes["b"])
        if result.numel():
            ask_for_huge_pages(result)
            self.fill(result, *tensors)
        return [result]

    def fill(self, result: Tensor, xs: Tensor, ys: Tensor) -> None:
        # A kernel needs no room for a pair's coordinates.
        entries = result[..., 0, 0].numel() * (
            1 if (xs.is_cpu or xs.is_cuda) and xs.shape[-1] <= 3 else xs.shape[-2:].numel()
        )
        for rows, columns in _blocks(xs.shape[-3], ys.shape[-3], entries):
            (result[..., rows, columns],) = self.distance.compute(_block(xs, ys, rows, columns))

    def derive(
        self, name: str, signature: Signature, formula: Callable, wanted: tuple[bool, ...]
    ) -> Operation:
        kind = _PairwiseTangent if isinstance(formula, Tangents) else _PairwiseGradient
        return kind(name, signature, formula, self.distance, wanted)


def _block(xs: Tensor, ys: Tensor, rows: slice, columns: slice) -> list[Tensor]:
    return [xs[..., rows, None, :, :], ys[..., None, columns, :, :]]


class _PairwiseGradient(Operation):
    def __init__(
        self, name: str, signature: Signature, formula: Callable, distance: Fused, wanted: tuple[bool, ...]
    ) -> None:
        super().__init__(name, signature, formula)
        self.of_pair, self.sides = distance.adjoint(wanted), [side for side in (0, 1) if wanted[side]]

    def compute(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        xs, ys, cotangent = tensors
        batch, sizes = self.signature.bind(tensors)
        totals = [xs.new_zeros(shape) for shape in self.signature.result_shapes(batch, sizes)]
        for block in _blocks(sizes["a"], sizes["b"], max(1, int(np.prod(batch))) * xs.shape[-2:].numel()):
            shares = self.of_pair.compute([*_block(xs, ys, *block), cotangent[..., block[0], block[1]]])
            for total, share, side in zip(totals, shares, self.sides, strict=True):
                total[..., block[side], :, :] += share.sum(-3 - side)
        return totals


class _PairwiseTangent(Operation):
    def __init__(
        self, name: str, signature: Signature, formula: Callable, distance: Fused, moved: tuple[bool, ...]
    ) -> None:
        super().__init__(name, signature, formula)
        self.of_pair, self.moved = distance.tangent(moved), moved

    def compute(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        xs, ys, *tangents = tensors
        batch, sizes = self.signature.bind(tensors)
        result = xs.new_empty(*batch, sizes["a"], sizes["b"])
        for block in _blocks(sizes["a"], sizes["b"], max(1, math.prod(batch)) * xs.shape[-2:].numel()):
            moves = compress(_block(tangents[0], tangents[-1], *block), self.moved)
            (result[..., block[0], block[1]],) = self.of_pair.compute([*_block(xs, ys, *block), *moves])
        return [result]


class _ByProducts(Pairwise):
    """Takes each distance from a Gram matrix, all of which one matrix product gives.

    A cosine near ±1 has lost the angle's digits, so those pairs are redone from coordinates.
    """

    def __init__(self, name: str, distance: Fused, quotient: kendall.Quotient | None = None) -> None:
        super().__init__(name, distance)
        self.rotate = quotient is not None
        self.sized = quotient is not None and quotient.total is Flat
        self.of_gram = _distance_of_gram(self.sized, quotient is not None and quotient.reflections)

    def fill(self, result: Tensor, xs: Tensor, ys: Tensor) -> None:
        large = result.dim() == 2 and min(result.shape) >= 8 and result.numel() >= 1000
        if not large or not xs.is_cpu or not self.distance.launch([xs[:, None], ys]):
            return super().fill(result, xs, ys)
        size = xs.shape[-1] if self.rotate else 1
        left, right = (sphere.projx.compute([a.double()])[0].view(len(a), -1, size) for a in (xs, ys))
        left, right = left.permute(2, 0, 1).contiguous(), right.transpose(0, 1).contiguous()
        margin = 0.1 if xs.dtype == torch.float64 else 1e-4
        sizes = [sphere.centroid_size.compute([a.double()])[0] for a in (xs, ys)] if self.sized else []
        for rows, columns in _blocks(len(xs), len(ys), size * size):
            a, b, target = left[:, rows], right[:, columns].flatten(1), result[rows, columns]
            # Row i of every Gram matrix lies in plane i, so the pairs follow each other at one stride.
            planes = torch.from_numpy(_scratch.block[: target.numel() * size * size]).view(
                size, len(target), -1
            )
            torch.mm(a.flatten(0, 1), b, out=planes.flatten(0, 1))
            grams = planes.view(size, *target.shape, size).permute(1, 2, 0, 3)
            if self.sized:
                arguments = [grams, sizes[0][rows, None], sizes[1][columns], grams.new_tensor(margin)]
                distances = self.of_gram.compute(arguments)[0].to(xs.dtype)
                unsure = np.flatnonzero(distances.numpy() < 0)
            else:
                distances = self.of_gram.compute([grams])[0].to(xs.dtype)
                unsure = np.flatnonzero((distances.numpy() < margin) | (distances.numpy() > np.pi - margin))
            if len(unsure):
                pairs = _block(xs, ys, rows, columns)
                launch = self.distance.launch(pairs)
                assert launch
                launch.run(pairs, torch.from_numpy(unsure), [distances])
            target.copy_(distances)


@cache
def _distance_of_gram(sized: bool, reflections: bool) -> Fused:
    """The distance from the Gram matrix of two pre-shapes, and from their sizes if they keep them."""

    def cosine(c: Tensor) -> Tensor:
        return best_trace(mirror(c, for_trace=True) @ c if reflections else c)

    def angle(c: Tensor) -> Tensor:
        cos = cosine(c)
        return root((1 - cos) * (1 + cos)).atan2(cos)

    def chord(c: Tensor, a: Tensor, b: Tensor, margin: Tensor) -> Tensor:
        """Negative where its digits are lost, or a size is zero."""
        mean = 0.5 * (a + b)
        a, b = a / mean, b / mean
        square = (a - b) ** 2 + 2 * a * b * (1 - cosine(c))
        return torch.where(square > margin * margin, square.sqrt() * mean, -1.0)

    signature, formula = ("(m,m),(),(),()->()", chord) if sized else ("(m,m)->()", angle)
    return fused(signature, name=f"{__name__}._{formula.__name__}_of_gram{'[O]' * reflections}")(formula)


sphere_cdist = _ByProducts("sphere_cdist", sphere.dist)
quotient_cdist = {q: _ByProducts(f"kendall_cdist{q.label}", q.dist, q) for q in kendall.QUOTIENTS.values()}
rotations_cdist = Pairwise("rotations_cdist", rotations.dist)
