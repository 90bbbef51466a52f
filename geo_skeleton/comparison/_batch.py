"""Motions as curves of one length on one space, and what every method needs of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..datasets import MotionSet, has_shape
from ..errors import InputError
from ..manifolds import PreShapeSpace
from ..statistics import fill_gaps, frechet_mean
from ._spaces import Space

#: Radians between frames that the rounding of float32 input can explain.
STILL = 1e-6


@dataclass
class Batch:
    """Named points (n, T, k, m) in float64, to be flattened at a frame or at the ``"mean"``."""

    space: Space
    curves: Tensor
    names: Sequence[str]
    reference: int | str

    @cached_property
    def mean(self) -> Tensor:
        return frechet_mean(self.space, self.curves)[:, None]

    @cached_property
    def base(self) -> Tensor:
        return self.mean if isinstance(self.reference, str) else self.curves[:, self.reference, None]

    @cached_property
    def logs(self) -> Tensor:
        return self.space.logmap(self.base, self.curves)

    @cached_property
    def radii(self) -> Tensor:
        return self.space.dist(self.base, self.curves)

    @cached_property
    def sizes(self) -> Tensor:
        """The greatest distance of each motion from its mean."""
        return self.space.dist(self.mean, self.curves).amax(1)

    @cached_property
    def distances(self) -> Tensor:
        """Between the frames of each pair, (n, T (T - 1) / 2), in the order of ``torch.pdist``."""
        count = self.curves.shape[1]
        # Each frame meets the next T/2 round a circle: every pair, at half the cost of the matrix.
        circle = torch.cat([self.curves, self.curves[:, : count // 2]], 1)
        ahead = circle[:, 1:].unfold(1, count // 2, 1).movedim(-1, 2)
        found = self.space.dist(self.curves[:, :, None], ahead)
        first, second = torch.triu_indices(count, count, 1)
        gap = second - first
        near = gap <= count // 2
        places = torch.where(near, first, second) * (count // 2) + torch.where(near, gap, count - gap) - 1
        return found.flatten(1).gather(1, places.expand(len(found), -1))

    def rescaled(self, sizes: Sequence[float]) -> "Batch":
        """Each motion that moves, shrunk or stretched about its mean to each of ``sizes`` in turn."""
        moving = self.sizes > STILL
        mean = self.mean[moving]
        unit = self.space.logmap(mean, self.curves[moving]) / self.sizes[moving, None, None, None]
        curves = torch.stack([self.space.expmap(mean, size * unit) for size in sizes])
        if not isinstance(self.space, PreShapeSpace):  # a method must still meet each frame's own pose
            curves = self.space.align(self.curves[moving], curves)
        names = [f"{self.names[i]} at a size of {size:g}" for size in sizes for i in np.flatnonzero(moving)]
        return Batch(self.space, curves.flatten(0, 1), names, self.reference)


def flat_distances(flat: Tensor) -> Tensor:
    """As `Batch.distances`, between the frames of flat curves (n, T, k, m)."""
    rows, count = flat.flatten(2), flat.shape[1]
    gram = rows @ rows.mT
    lengths = gram.diagonal(dim1=1, dim2=2).clone()
    first, second = torch.triu_indices(count, count, 1)
    squares = torch.add(lengths[:, None], gram, alpha=-2, out=gram).add_(lengths[..., None]).flatten(1)
    squares = squares.gather(1, (first * count + second).expand(len(rows), -1))
    # A product is twice as fast as differences, but loses the digits of a very short distance.
    unsure = squares.amin(1) < 1e-7 * lengths.amax(1)
    distances = squares.sqrt_()
    for index in np.flatnonzero(unsure):
        distances[index] = torch.pdist(rows[index])
    return distances


def resampled(space: Space, data: MotionSet, indices: np.ndarray, num_frames: int) -> Tensor:
    """These recordings as points (n, T, k, m), evenly spaced in time along the geodesics of ``space``.

    It is `statistics.resample`, with one call of the kernel for recordings of all lengths.
    """
    tracks = [_track(space, data.sequences[index], data.names[index]) for index in indices]
    times = np.linspace(0, [len(track) - 1 for track in tracks], num_frames, axis=1)
    before, after = (
        torch.from_numpy(np.stack([track[at] for track, at in zip(tracks, side.astype(int), strict=True)]))
        for side in (np.floor(times), np.ceil(times))
    )
    return space.geodesic(torch.from_numpy(times % 1), before.double(), after.double())


def _track(space: Space, bodies: np.ndarray, name: str) -> np.ndarray:
    """The body that a recording shows for longest, from its first frame to its last, with no gaps."""
    if bodies.shape[2:] != space.point_shape:
        raise InputError(f"{name}: frames of shape {bodies.shape[2:]}, but the first has {space.point_shape}")
    if _is_whole(bodies[:, 0]):
        return bodies[:, 0]
    present = has_shape(bodies)
    body = present.sum(0).argmax()
    seen = np.flatnonzero(present[:, body])
    if not len(seen):
        raise InputError(f"{name}: no frame holds a skeleton")
    return fill_gaps(space, torch.from_numpy(bodies[seen[0] : seen[-1] + 1, body].astype(np.float64))).numpy()


def _is_whole(track: np.ndarray) -> bool:
    """A quick proof that no joint is missing and no frame collapsed."""
    return bool(track.all() and np.isfinite(track).all() and (track[:, 0, 0] != track[:, 1, 0]).all())
