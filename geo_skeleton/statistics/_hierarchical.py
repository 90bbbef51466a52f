"""The mean trend of subjects who were each measured several times."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from geoopt import Manifold
from numpy.typing import ArrayLike
from torch import Tensor

from ..errors import InputError
from ._descent import descend, inner, numbers, on_host
from ._means import frechet_mean, group_pulls, group_sums
from ._regression import GeodesicFit, explained, fit_geodesics, geodesic_regression, shoot
from ._samples import Array, along, checked_sample, checked_times, full_precision, unscaled

#: The Gauss-Legendre rule for the integral over time.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


@dataclass(frozen=True)
class HierarchicalFit:
    """What `hierarchical_regression` returns. Rows follow the order of `subjects`, which is sorted."""

    #: The mean geodesic. Its `r2` is that of all the points, so it counts subjects' differences as error.
    trend: GeodesicFit
    #: Each subject's own geodesic, under its label. One seen at a single time has the mean slope.
    subjects: dict[Hashable, GeodesicFit]
    #: ``(subjects, *point_shape)``: the log from the trend's intercept to each subject at that time.
    offsets: Tensor
    #: ``(subjects, *point_shape)``: the subjects' slopes, transported to the trend's intercept.
    slopes: Tensor

    def predict(self, times: Array) -> Tensor:
        """The points of the mean trend, ``(*times.shape, *point_shape)``."""
        return self.trend.predict(times)


@full_precision
def hierarchical_regression(
    manifold: Manifold, times: Array, points: Array, subjects: ArrayLike, *, max_iter: int = 1000
) -> HierarchicalFit:
    """A geodesic γₛ for each subject, and the geodesic γ that minimises Σₛ ∫ d(γ(t), γₛ(t))² dt.

    The integral runs over the range of all the times. The mean slope comes from change within subjects
    alone, so unlike pooled regression it is not misled when those who are seen late differ from the rest.

    Before the mean is taken, each slope is drawn towards the subjects' mean slope, the more so the less
    its times tell: its weight is 1 / (τ² + σ² / Σ(t - t̄)²), for the variances τ² between slopes and σ² of
    the noise, both estimated by moments. If all subjects share their times, no slope is changed.

    Args:
        manifold: Any geoopt manifold with ``expmap``, ``logmap``, ``dist`` and ``transp``.
        times: ``(n,)``, any scalar covariate.
        points: ``(n, *point_shape)``, in any order.
        subjects: ``(n,)`` labels, numbers or strings. Subjects may differ in their times and their number.
        max_iter: A `ConvergenceWarning` says when this many steps did not reach the dtype's precision.

    Returns:
        A `HierarchicalFit`, which is not differentiable in the data.

    Example:
        >>> fit = hierarchical_regression(geoopt.Euclidean(), [0, 1, 2, 3], [9, 10, 1, 2], list("aabb"))
        >>> round(float(fit.trend.slope), 6)
        1.0
    """
    space = unscaled(manifold)
    sample, _ = checked_sample(space, points, None)
    clock = checked_times(times, len(sample)).numpy()
    labels, firsts, owners, counts = _checked_subjects(subjects, len(sample))
    # Measured from its first time, a subject whose times are all the same has exactly no spread.
    since = clock - clock[firsts][owners]
    middles = np.bincount(owners, since) / counts
    elapsed = since - middles[owners]
    moments = np.bincount(owners, elapsed**2)
    if not moments.any():
        raise InputError("a slope needs a subject who was measured at two or more different times")
    middles, deviations = middles + clock[firsts], np.where(moments > 0, np.sqrt(moments / counts), 1)

    def tensor(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(sample)

    groups, size = torch.from_numpy(owners).to(sample.device), len(labels)
    shares, scores = tensor(1 / counts[owners]), tensor(elapsed / deviations[owners])

    def mean_squares(fitted: Tensor) -> Tensor:
        return group_sums(shares * space.dist2(fitted, sample), groups, size)

    means = space.projx(sample[firsts])
    spread = numbers(on_host(mean_squares(means[groups]).sqrt()))
    pulls = partial(group_pulls, space, sample, shares, groups)
    means = space.projx(descend(space, pulls, means, (), spread, max_iter, "A subject's mean"))
    slopes = group_pulls(space, sample, shares * scores, groups, means)
    intercepts, slopes = fit_geodesics(space, sample, shares, scores, groups, means, slopes, spread, max_iter)
    residuals = mean_squares(shoot(space, intercepts[groups], slopes[groups], scores))
    slopes = along(tensor(1 / deviations), slopes, space)

    centre = frechet_mean(space, intercepts)
    carried = space.transp(intercepts, centre, slopes)
    freedom = (counts - 1 - (moments > 0)).sum()
    noise = float(on_host(residuals) @ counts) / freedom if freedom else np.inf
    trust = _trust(space, centre, carried, moments, noise)
    common = space.transp(
        centre, intercepts, torch.tensordot(tensor(trust / trust.sum()), carried, 1).expand_as(slopes)
    )
    drawn = common + along(tensor(trust), slopes - common, space)
    slopes = slopes + along(tensor(1.0 * (moments == 0)), common, space)

    nodes = clock.min() + (_NODES + 1) / 2 * np.ptp(clock)
    tracks = shoot(space, intercepts, drawn, tensor(nodes[:, None] - middles)).flatten(0, 1)
    trend = geodesic_regression(
        manifold, nodes.repeat(size), tracks, _WEIGHTS.repeat(size), max_iter=max_iter
    )
    mean = frechet_mean(space, sample)
    r2 = explained(space.dist2(trend.predict(clock), sample).mean(), space.dist2(mean, sample).mean(), mean)
    fits = zip(
        intercepts,
        slopes,
        middles.tolist(),
        map(explained, residuals, mean_squares(means[groups]), means),
        strict=True,
    )
    return HierarchicalFit(
        replace(trend, r2=r2),
        {label: GeodesicFit(manifold, *fit) for label, fit in zip(labels, fits, strict=True)},
        space.logmap(trend.intercept, shoot(space, intercepts, drawn, tensor(trend.mean_time - middles))),
        space.transp(intercepts, trend.intercept, slopes),
    )


def _checked_subjects(subjects: ArrayLike, count: int) -> tuple[list, np.ndarray, np.ndarray, np.ndarray]:
    """The sorted labels, each one's first row, the label number of each row, and the rows of each label."""
    values = on_host(subjects.detach()) if isinstance(subjects, Tensor) else np.asarray(subjects)
    if values.shape != (count,):
        raise InputError(f"expected {count} subjects' labels, one a specimen, got shape {values.shape}")
    for index, label in enumerate(values.tolist()):
        if label is None or label != label:
            raise InputError(f"specimen {index} has no subject")
    try:
        labels, *rest = np.unique(values, return_index=True, return_inverse=True, return_counts=True)
    except TypeError:
        raise InputError("the subjects' labels must be all numbers or all strings") from None
    return labels.tolist(), rest[0], rest[1], rest[2]


def _trust(
    manifold: Manifold, centre: Tensor, slopes: Tensor, moments: np.ndarray, noise: float
) -> np.ndarray:
    """The precision of each slope over the greatest. The `moments` are the sums of (t - t̄)²."""
    shares, measured = moments / moments.sum(), int(np.count_nonzero(moments))
    apart = slopes - torch.tensordot(torch.from_numpy(shares).to(slopes), slopes, 1)
    # Noise alone would scatter the slopes by (measured - 1) σ². The rest is put down to τ².
    excess = (
        moments @ on_host(inner(manifold, centre, apart, apart)).reshape(-1) - max(measured - 1, 1) * noise
    )
    if measured < 2 or excess <= 0:
        return shares / shares.max()
    between = excess / max(1 - shares @ shares, 1e-16)
    precision = shares / (between * shares + max(noise, 1e-30 * between))
    return precision / precision.max()
