"""Each specimen's own curves and surfaces, as smooth functions of where a semilandmark is on them.

Here points are ``(n, m, k)`` and places ``(n, d, k)``, with d coordinates on the curve or surface. With the
landmarks last, NumPy's loops are long.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from scipy.interpolate import CubicSpline, PPoly
from scipy.spatial import KDTree

#: Neighbours on a curve stay at least this share of an even step apart.
_GAP = 0.01
#: A surface patch is fitted to this many neighbours.
_NEIGHBOURS = 10


class Curves:
    """Cubic splines through each curve's landmarks. A place is a length along the chords between them."""

    def __init__(self, points: np.ndarray, curves: Sequence[np.ndarray]) -> None:
        self.sliders = np.concatenate([curve[1:-1] for curve in curves])
        self._spans = [slice(*ends) for ends in pairwise(accumulate((len(c) - 2 for c in curves), initial=0))]
        # All splines are laid end to end in one piecewise polynomial, which one call evaluates.
        pieces, knots, end = [], [], 0.0
        places, self._offsets, self._gaps, self._slack = np.empty((4, len(points), len(self.sliders)))
        for curve, span in zip(curves, self._spans, strict=True):
            for row, own in enumerate(points[:, :, curve].swapaxes(1, 2)):
                chords = np.linalg.norm(np.diff(own, axis=0), axis=1)
                lengths, distinct = np.r_[0, chords.cumsum()], np.r_[True, chords > 1e-6 * chords.mean()]
                pieces.append(CubicSpline(lengths[distinct], own[distinct]).c)
                knots.append(end + lengths[distinct][:-1])
                places[row, span], self._offsets[row, span] = lengths[1:-1], end
                self._gaps[row, span] = _GAP * chords.mean() * np.arange(1, len(chords))
                self._slack[row, span] = (1 - _GAP) * lengths[-1]
                end += lengths[-1]
        self._spline = PPoly(np.concatenate(pieces, axis=1), np.r_[np.concatenate(knots), end])
        self.start = self.confined(places[:, None])

    def _at(self, places: np.ndarray, derivative: int) -> np.ndarray:
        return self._spline(self._offsets + places[:, 0], derivative).swapaxes(1, 2)

    def points(self, places: np.ndarray) -> np.ndarray:
        return self._at(places, 0)

    def tangents(self, places: np.ndarray) -> np.ndarray:
        """``(n, d, m, k)``"""
        return self._at(places, 1)[:, None]

    def curvature(self, places: np.ndarray, force: np.ndarray) -> np.ndarray:
        """``(n, d, d, k)``: the points' second derivatives, along ``force``."""
        return (self._at(places, 2) * force).sum(1)[:, None, None]

    def confined(self, places: np.ndarray) -> np.ndarray:
        """Nearby places that lie between the ends and in order."""
        free = (places[:, 0] - self._gaps).clip(0, self._slack)
        for span in self._spans:
            rising = np.maximum.accumulate(free[:, span], axis=1)
            free[:, span] = (rising + np.minimum.accumulate(free[:, span][:, ::-1], axis=1)[:, ::-1]) / 2
        return (free + self._gaps)[:, None]

    def reseated(self, places: np.ndarray) -> np.ndarray:
        return places


class Surfaces:
    """A quadric through each surface landmark, fitted to its neighbours and reaching as far as they do.

    A place is two coordinates in a patch's plane. A point that travels passes from patch to patch.
    """

    def __init__(self, points: np.ndarray, own: np.ndarray, support: np.ndarray) -> None:
        """The landmarks ``own`` slide, on a surface that those and the landmarks ``support`` lie on."""
        self.sliders = own
        cloud = points[:, :, np.r_[own, support]].swapaxes(1, 2)
        count, self._rows = min(_NEIGHBOURS + 1, cloud.shape[1]), np.arange(len(cloud))[:, None]
        self._origins = origins = cloud[:, : len(own)]
        near = np.array([KDTree(specimen).query(specimen[: len(own)], count)[1] for specimen in cloud])
        offsets = cloud[self._rows[:, None], near[..., 1:]] - origins[:, :, None]
        self._near = np.where(near < len(own), near, np.arange(len(own))[:, None])
        distances = np.linalg.norm(offsets, axis=-1, keepdims=True)
        reach = distances.mean(2, keepdims=True).clip(1e-12)
        directions = offsets / (distances + 0.1 * reach)
        normal = np.linalg.eigh(directions.swapaxes(2, 3) @ directions)[1]
        # At a border the neighbours lie to one side. With an axis that way, the patch ends at the border.
        inward = (directions.sum(2, keepdims=True) @ normal)[..., 0, 1:]
        angle = np.arctan2(inward[..., 1:], inward[..., :1])
        first = np.cos(angle) * normal[..., 1] + np.sin(angle) * normal[..., 2]
        axes = np.stack([first, np.cross(normal[..., 0], first), normal[..., 0]], axis=2)
        local = offsets @ axes.swapaxes(2, 3)
        u, v, height = np.moveaxis(local / reach, -1, 0)
        terms = np.stack([u, v, u * u / 2, u * v, v * v / 2], axis=2)
        weighted = terms / (0.1 + distances / reach).swapaxes(2, 3) ** 4
        # The ridge keeps a patch flat across neighbours that lie in a row.
        fit = np.linalg.solve(
            weighted @ terms.swapaxes(2, 3) + 1e-3 * np.eye(5), weighted @ height[..., None]
        )
        fit[:, :, 2:] /= reach
        ranges = local[..., :2].min(2).clip(None, 0), local[..., :2].max(2).clip(0)
        self._patches = np.concatenate(
            [origins, axes.reshape(*origins.shape[:2], 9), fit[..., 0], *ranges], -1
        )
        self._seat(np.tile(np.arange(len(own)), (len(cloud), 1)))
        self.start = np.zeros((len(cloud), 2, len(own)))

    def _seat(self, seats: np.ndarray) -> None:
        self._seats = seats
        patches = np.ascontiguousarray(self._patches[self._rows, seats].swapaxes(1, 2))
        self._origin, axes, self._slope, bend, self._low, self._high = np.split(
            patches, [3, 12, 14, 17, 19], 1
        )
        self._plane, self._normal = axes[:, :6].reshape(len(seats), 2, 3, -1), axes[:, 6:]
        self._bend = bend[:, [[0, 1], [1, 2]]]

    def points(self, places: np.ndarray) -> np.ndarray:
        height = ((self._slope + times(self._bend, places) / 2) * places).sum(1, keepdims=True)
        return self._origin + along(self._plane, places) + height * self._normal

    def tangents(self, places: np.ndarray) -> np.ndarray:
        return self._plane + (self._slope + times(self._bend, places))[:, :, None] * self._normal[:, None]

    def curvature(self, places: np.ndarray, force: np.ndarray) -> np.ndarray:
        return self._bend * (self._normal * force).sum(1)[:, None, None]

    def confined(self, places: np.ndarray) -> np.ndarray:
        return places.clip(self._low, self._high)

    def reseated(self, places: np.ndarray) -> np.ndarray:
        """Hand each point to a patch whose centre is clearly nearer, and give its place there."""
        points = self.points(places)
        near = self._near[self._rows, self._seats]
        offsets = self._origins[self._rows[:, None], near] - points.swapaxes(1, 2)[:, :, None]
        squares = np.einsum("nkjm,nkjm->nkj", offsets, offsets)
        moves = squares.min(2) < 0.5 * np.square(points - self._origin).sum(1)
        if not moves.any():
            return places
        nearest = np.take_along_axis(near, squares.argmin(2)[..., None], 2)[..., 0]
        self._seat(np.where(moves, nearest, self._seats))
        return self.confined(times(self._plane, points - self._origin))


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each landmark's matrix times its vector."""
    return np.einsum("nabk,nbk->nak", matrices, vectors)


def along(tangents: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The displacements ``(n, m, k)`` by these amounts along each landmark's tangents."""
    return np.einsum("nabk,nak->nbk", tangents, amounts)


class Tracks:
    """All curves and surfaces of some specimens. Landmarks on none of them have no tangents."""

    def __init__(self, points: np.ndarray, curves: Sequence[np.ndarray], surfaces: Sequence[np.ndarray]):
        self._fixed = points
        support = np.setdiff1d(np.arange(points.shape[2]), np.concatenate([[], *surfaces]))
        parts: list[Curves | Surfaces] = [Surfaces(points, surface, support) for surface in surfaces]
        parts += [Curves(points, curves)] if curves else []
        self._parts = [(part, part.start.shape[1], part.sliders) for part in parts]
        self.start = np.zeros((len(points), 2 if surfaces else 1, points.shape[2]))
        for part, d, own in self._parts:
            self.start[:, :d, own] = part.start

    def points(self, places: np.ndarray) -> np.ndarray:
        points = self._fixed.copy()
        for part, d, own in self._parts:
            points[:, :, own] = part.points(places[:, :d].take(own, 2))
        return points

    def tangents(self, places: np.ndarray) -> np.ndarray:
        tangents = np.zeros((*places.shape[:2], *self._fixed.shape[1:]))
        for part, d, own in self._parts:
            tangents[:, :d, :, own] = part.tangents(places[:, :d].take(own, 2))
        return tangents

    def curvature(self, places: np.ndarray, force: np.ndarray) -> np.ndarray:
        curvature = np.zeros((*places.shape[:2], *places.shape[1:]))
        for part, d, own in self._parts:
            curvature[:, :d, :d, own] = part.curvature(places[:, :d].take(own, 2), force.take(own, 2))
        return curvature

    def confined(self, places: np.ndarray) -> np.ndarray:
        return self._each("confined", places)

    def reseated(self, places: np.ndarray) -> np.ndarray:
        return self._each("reseated", places)

    def _each(self, method: str, places: np.ndarray) -> np.ndarray:
        result = np.zeros_like(places)
        for part, d, own in self._parts:
            result[:, :d, own] = getattr(part, method)(places[:, :d].take(own, 2))
        return result
