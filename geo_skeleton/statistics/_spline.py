"""The cubic smoothing spline of a manifold.

The curve is a B-spline whose interpolations are geodesic. Each control point solves its own row of the
flat normal equations, written in the normal coordinates about itself. There the fourth derivative of a
curve is D⁴γ + R(D²γ, γ')γ', so these are the Euler-Lagrange equations of the Riemannian cost, up to the
square of the knots' spacing. They need no curvature, transport or gradient.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from ..errors import InputError
from ..manifolds import QuotientSpace
from ._descent import on_host, warn
from ._joints import running_product
from ._samples import Array, along, as_tensor, checked_sample, checked_times, full_precision, unscaled

if TYPE_CHECKING:
    from ._spline_basis import Basis

#: Cross-validation counts each degree of freedom this often, or it would now and then interpolate noise.
_CAUTION = 1.2
#: The steps that Anderson's extrapolation remembers.
_MEMORY = 24


@dataclass(frozen=True)
class SplineFit:
    """What `smoothing_spline` returns."""

    manifold: Manifold
    #: λ, in the unit of time cubed.
    smoothing: float
    #: The trace of the smoother: 2 for a geodesic, and the number of different times for an interpolant.
    degrees_of_freedom: float
    #: The first and the last time.
    span: tuple[float, float]
    _knots: np.ndarray = field(repr=False)
    _controls: Tensor = field(repr=False)
    _dtype: torch.dtype = field(repr=False)

    @full_precision
    def predict(self, times: Array) -> Tensor:
        """The fitted points, ``(*times.shape, *point_shape)``. Beyond `span` the curve is a geodesic."""
        space, controls, knots = unscaled(self.manifold), self._controls, self._knots
        given = on_host(as_tensor(times).detach().double())
        at = (given.reshape(-1) - self.span[0]) / (self.span[1] - self.span[0])
        inside = at.clip(0, 1)
        points = _curve(space, knots, inside)(controls)
        for beyond, end, inner, width in ((at < 0, 0, 1, knots[4]), (at > 1, -1, -2, 1 - knots[-5])):
            if beyond.any():
                reach = torch.from_numpy(-3 / width * abs(at - inside)[beyond]).to(controls)
                inward = space.logmap(controls[end], controls[inner])
                points[beyond] = space.expmap(controls[end], along(reach, inward, space))
        return points.reshape((*given.shape, *controls.shape[1:])).to(self._dtype)


@full_precision
@torch.no_grad()
def smoothing_spline(
    manifold: Manifold,
    times: Array,
    points: Array,
    weights: Array | None = None,
    *,
    smoothing: float | None = None,
    degrees_of_freedom: float | None = None,
    max_iter: int = 1000,
) -> SplineFit:
    """The curve γ that minimises Σ wᵢ d(γ(tᵢ), xᵢ)² + λ ∫ |D²γ/dt²|² dt.

    On a flat space it is `scipy.interpolate.make_smoothing_spline`. By default λ is chosen by generalised
    cross-validation, which takes the errors of different specimens to be independent.

    Args:
        manifold: Any geoopt manifold with ``expmap``, ``logmap`` and ``dist``.
        times: ``(n,)``, in any order and unit. They may repeat.
        points: ``(n, *point_shape)``.
        weights: ``(n,)``, not negative.
        smoothing: λ. At 0 the curve all but interpolates, and at infinity it is all but a geodesic.
        degrees_of_freedom: Sets λ in another way, from 2 up to the number of different times.
        max_iter: A `ConvergenceWarning` says when this many steps were too few.

    Returns:
        A `SplineFit`, which is not differentiable in the data.

    Example:
        >>> fit = smoothing_spline(geoopt.Euclidean(), [0, 1, 2, 4], [1, 3, 5, 9])
        >>> fit.predict([3, 5]).round(decimals=6)
        tensor([ 7., 11.], dtype=torch.float64)
    """
    space = unscaled(manifold)
    raw, shares = checked_sample(space, points, weights)
    clock, mass = checked_times(times, len(raw)).numpy(), on_host(shares).astype(np.float64)
    rows = np.flatnonzero(mass)[clock[mass > 0].argsort(kind="stable")]
    first, last = clock[rows[[0, -1]]].tolist()
    if first == last:
        raise InputError("a spline needs specimens at two or more different times")
    problem = _Problem(
        space, (clock[rows] - first) / (last - first), space.projx(raw[rows].double()), mass[rows]
    )
    unit = (last - first) ** 3 * (len(raw) if weights is None else float(as_tensor(weights).double().sum()))
    if smoothing is not None and degrees_of_freedom is not None:
        raise InputError("give smoothing or degrees_of_freedom, not both")
    if smoothing is not None:
        bandwidth = (_checked_number("smoothing", smoothing, 0, math.inf) / unit) ** 0.25
    elif degrees_of_freedom is not None:
        bandwidth = problem.with_freedom(
            _checked_number("degrees_of_freedom", degrees_of_freedom, 2, problem.distinct)
        )
    else:
        bandwidth = problem.cross_validated()
    bandwidth = min(max(bandwidth, problem.narrowest), 1)
    basis, controls = problem.solve(bandwidth, max_iter)
    return SplineFit(
        manifold,
        bandwidth**4 * unit,
        basis.freedom(bandwidth),
        (first, last),
        basis.knots,
        controls,
        raw.dtype,
    )


def _checked_number(name: str, value: object, least: float, most: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least} to {most}, got {value!r}")
    return float(value)


def _curve(manifold: Manifold, knots: np.ndarray, times: np.ndarray) -> Callable[[Tensor], Tensor]:
    """From control points to the curve at `times`, by de Boor's algorithm."""
    from ._spline_basis import first_controls

    firsts = first_controls(knots, times) + np.arange(3)[:, None]
    lows, highs = (
        [knots[firsts[level:] + 1] for level in range(3)],
        [knots[firsts[: 3 - level] + 4] for level in range(3)],
    )
    ways = [torch.from_numpy((times - low) / (high - low)) for low, high in zip(lows, highs, strict=True)]

    def evaluate(controls: Tensor) -> Tensor:
        points, logs = controls[firsts], manifold.logmap(controls[:-1], controls[1:])[firsts]
        for way in ways:
            points = manifold.expmap(points[: len(way)], along(way.to(controls), logs, manifold))
            if len(points) > 1:
                logs = manifold.logmap(points[:-1], points[1:])
        return points[0]

    return evaluate


def _lifted(manifold: Manifold, curve: Tensor) -> Tensor:
    """The same curve, with each shape turned onto the one before it."""
    if not isinstance(manifold, QuotientSpace):
        return curve
    return curve @ running_product(manifold.rotation(torch.cat([curve[:1], curve[:-1]]), curve))


class _Problem:
    """Points in the order of their times, which run from 0 to 1."""

    def __init__(self, manifold: Manifold, times: np.ndarray, sample: Tensor, mass: np.ndarray) -> None:
        self.manifold, self.times, self.sample, self.shares = manifold, times, sample, mass / mass.sum()
        gaps = np.diff(np.unique(times))
        self.distinct, self.narrowest = len(gaps) + 1, max(float(np.median(gaps)) / 32, 1e-9)
        self._bases: dict[float, Basis] = {}
        self._forces: np.ndarray | None = None

    def basis(self, bandwidth: float) -> Basis:
        from ._spline_basis import Basis, spacing_for

        spacing = spacing_for(bandwidth)
        if spacing not in self._bases:
            self._bases = {spacing: Basis(self.times, self.shares, spacing)}
            self._forces = None
        return self._bases[spacing]

    def points(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(rows).to(self.sample).reshape(len(rows), *self.sample.shape[1:]).contiguous()

    def flat_controls(self, bandwidth: float) -> np.ndarray:
        """The spline of the points' coordinates, which is near the answer once it is projected."""
        basis, sample = self.basis(bandwidth), self.sample
        if self._forces is None:
            if isinstance(self.manifold, QuotientSpace):
                # Turning each specimen onto the last would add up their noise, so a few serve as anchors.
                anchors = _lifted(self.manifold, sample[self.times[:-1].searchsorted(basis.breaks)])
                sample = self.manifold.align(
                    anchors[basis.breaks.searchsorted(self.times, "right") - 1], sample
                )
            self._forces = basis.spread(_rows(sample))
        return basis.solve(basis.factor(bandwidth), self._forces)

    def cross_validated(self) -> float:
        """The bandwidth, among powers of √2, whose projected flat spline has the best score."""
        best, least = 1.0, math.inf
        for bandwidth in 0.5 ** (np.arange(1, 1 - 2 * math.log2(self.narrowest)) / 2):
            freedom = self.basis(bandwidth).freedom(bandwidth)
            left = 1 - _CAUTION * freedom / len(self.times)
            if left <= 0:
                break
            fitted = self.points(self.basis(bandwidth).values.T @ self.flat_controls(bandwidth))
            score = (
                self.shares @ on_host(self.manifold.dist2(self.manifold.projx(fitted), self.sample)) / left**2
            )
            if score < least:
                best, least = float(bandwidth), score
            if freedom > self.distinct - 0.1:
                break
        return best

    def with_freedom(self, freedom: float) -> float:
        from scipy.optimize import brentq

        @cache
        def excess(exponent: float) -> float:
            return math.log(self.basis(2**exponent).freedom(2**exponent) / freedom)

        # Evenly spread times give about 1 + 1 / (√8 b) degrees of freedom.
        lowest, high = math.log2(self.narrowest), 0.0
        low = max(lowest, math.floor(-math.log2(8**0.5 * (freedom - 1))))
        while excess(low) < 0 and low > lowest:
            low, high = max(low - 1, lowest), low
        high = min(high, low + 0.999) if excess(min(high, low + 0.999)) < 0 else high
        if excess(low) <= 0 or excess(high) >= 0:
            return 2 ** (low if excess(low) <= 0 else high)
        return 2 ** brentq(excess, low, high, xtol=1e-4)

    def solve(self, bandwidth: float, max_iter: int) -> tuple[Basis, Tensor]:
        manifold, basis = self.manifold, self.basis(bandwidth)
        start = _lifted(manifold, manifold.projx(self.points(self.flat_controls(bandwidth))))
        factor, (others, entries) = basis.factor(bandwidth), basis.springs(bandwidth)
        distinct, repeats = np.unique(self.times, return_inverse=True)
        curve = _curve(manifold, basis.knots, distinct)

        def correction(shift: np.ndarray) -> np.ndarray:
            controls = manifold.expmap(start, self.points(shift))
            fitted = curve(controls)
            residuals = manifold.logmap(
                fitted if len(distinct) == len(repeats) else fitted[repeats], self.sample
            )
            stretches = on_host(manifold.logmap(controls[:, None], controls[others])).reshape(
                *others.shape, -1
            )
            forces = basis.spread(_rows(residuals)) - (entries[:, None] @ stretches)[:, 0]
            return _rows(manifold.proju(start, self.points(basis.solve(factor, forces))))

        shift = _zero_of(correction, _rows(start), max_iter)
        return basis, manifold.projx(manifold.expmap(start, self.points(shift)))


def _rows(points: Tensor) -> np.ndarray:
    return on_host(points).reshape(len(points), -1)


def _zero_of(correction: Callable[[np.ndarray], np.ndarray], start: np.ndarray, max_iter: int) -> np.ndarray:
    """The shift of `start` that needs no `correction`, by Anderson's extrapolation of the last steps."""
    magnitude, spread = np.linalg.norm(start), np.linalg.norm(start - start.mean(0))
    best = shift = np.zeros_like(start)
    least, stalled = math.inf, 0
    steps: list[np.ndarray] = []
    ends: list[np.ndarray] = []
    for _ in range(max_iter):
        step = correction(shift)
        size = float(np.linalg.norm(step))
        stalled = 0 if size < least else stalled + 1
        if size < least:
            best, least = shift, size
        # A stiff penalty multiplies rounding, so the goal eases while there is no progress.
        if least <= 1e-9 * spread + 1e-14 * magnitude * 10 ** min(stalled, 5) or not math.isfinite(size):
            break
        steps, ends = [*steps[-_MEMORY:], step.ravel()], [*ends[-_MEMORY:], (shift + step).ravel()]
        changes = np.diff(steps, axis=0)
        changes /= (lengths := np.linalg.norm(changes, axis=1) + 1e-300)[:, None]
        mixture = np.linalg.solve(changes @ changes.T + 1e-12 * np.eye(len(changes)), changes @ steps[-1])
        shift = (ends[-1] - (mixture / lengths) @ np.diff(ends, axis=0)).reshape(start.shape)
    if not least <= 1e-9 * (spread + magnitude):
        warn(
            f"The spline did not converge in {max_iter} iterations: its points still move by "
            f"{least / len(start) ** 0.5:.2g}. Smooth less, if the curve is long, or raise max_iter."
        )
    return best
