"""Canonical variates, and classification that is checked by leaving one out."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..errors import InputError
from ._design import Groups, read_groups
from ._extra import require
from ._join import TableLike
from ._printing import printed
from ._resampling import Seed, shuffles, verdict
from ._sample import Specimens, called, superimpose

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class CanonicalVariates:
    """What `canonical_variates` returns. Printing it gives the variates and the classification."""

    #: A row for each variate: f, its variance between groups over that within, and its share of their sum.
    table: "DataFrame"
    #: The test of equal means, by Pillai's trace.
    z: float
    p: float
    #: The number of principal components that were used.
    n_components: int
    #: Each specimen's group.
    labels: list[str] = field(repr=False)
    #: ``(n, variates)``, of unit variance within groups.
    scores: np.ndarray = field(repr=False)
    #: ``(k, m)``
    mean: np.ndarray = field(repr=False)
    #: ``(variates, k, m)``. The shape at score s on variate i is ``mean + s * vectors[i]``.
    vectors: np.ndarray = field(repr=False)
    #: Between the groups' means.
    mahalanobis: "DataFrame" = field(repr=False)
    #: A row for each specimen: the chance of each group, with that specimen left out.
    posterior: "DataFrame" = field(repr=False)

    @property
    def predicted(self) -> list[str]:
        """Each specimen's likeliest group, with it left out."""
        return list(self.posterior.idxmax(axis=1))

    @property
    def accuracy(self) -> float:
        """The share of `predicted` that is right."""
        return float(np.mean(np.array(self.predicted) == self.labels))

    @property
    def confusion(self) -> "DataFrame":
        """Counts of the true groups, in rows, by the predicted ones."""
        counts = require("pandas").crosstab(np.array(self.labels), np.array(self.predicted))
        groups = list(self.posterior)
        return counts.reindex(index=groups, columns=groups, fill_value=0).rename_axis(
            index="Group", columns=None
        )

    def __str__(self) -> str:
        title = f"Canonical variates of {self.n_components} components: Z = {self.z:.2f}, p = {self.p:.3g}"
        classes = f"Classified with each specimen left out: {self.accuracy:.1%} right"
        return f"{printed(title, self.table)}\n\n{printed(classes, self.confusion, verbatim=True)}"


def canonical_variates(
    landmarks: Specimens,
    groups: Groups,
    table: TableLike = None,
    *,
    n_components: int | None = None,
    n_resamples: int = 999,
    rng: Seed = 0,
) -> CanonicalVariates:
    """The directions that separate groups best, relative to the pooled covariance within them.

    Each specimen is then classified by the means and covariance of all others. The superimposition, the
    components and the priors, which are the groups' shares, remain those of the whole sample.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks, or what `read_landmarks` returns.
        groups: A label for each specimen, or columns of ``table``, as in ``"species:site"``.
        table: As for `procrustes_anova`, like ``n_resamples`` and ``rng``.
        n_components: How many principal components to use. By default all, up to two thirds of the
            specimens less the groups: with more, even random groups lie far apart.

    Returns:
        The variates, their scores, and the classification.
    """
    sample, pandas = superimpose(landmarks), require("pandas")
    names, codes = read_groups(groups, landmarks, table)
    n, g, counts = len(codes), len(names), np.bincount(codes)
    if g < 2 or n < g + 2:
        raise InputError(f"canonical variates need two or more groups, and more specimens; got {g} and {n}")
    if lone := [name for name, count in zip(names, counts, strict=True) if count < 2]:
        raise InputError(f"group {', '.join(lone)} has one specimen; merge it or leave it out")
    components, spread, _ = np.linalg.svd(sample.values, full_matrices=False)
    most = min(int((spread > 1e-9 * spread[0]).sum()), n - g - 1)
    count = min(most, 2 * (n - g) // 3) if n_components is None else n_components
    if not isinstance(count, Integral) or not 1 <= count <= most:
        raise InputError(f"n_components must be from 1 to {most} for these specimens, not {count!r}")
    x, members = components[:, :count], np.eye(g)[codes] / np.sqrt(counts)

    # The components have unit scatter, so what does not lie between the groups lies within them.
    _, between, axes = np.linalg.svd(members.T @ x, full_matrices=False)
    between, axes = between[: g - 1] ** 2, axes[: g - 1]
    if between[0] > 1 - 1e-10:
        raise InputError("some direction does not vary within the groups; lower n_components")
    scores = x @ axes.T * np.sqrt((n - g) / (1 - between))
    scores *= np.where(scores[codes == 0].mean(0) > 0, -1, 1)
    f = between / (1 - between) * (n - g) / (g - 1)
    centres = members.T @ scores / np.sqrt(counts)[:, None]
    null = [
        np.square(members[orders].swapaxes(1, 2) @ x).sum((1, 2))
        for orders in shuffles(n, n_resamples, rng, n * g)
    ]
    z, p = verdict(between.sum(), np.concatenate(null))
    return CanonicalVariates(
        pandas.DataFrame({"f": f, "share": f / f.sum()}, [f"CV{axis + 1}" for axis in range(len(f))]),
        z,
        p,
        int(count),
        [names[code] for code in codes],
        scores,
        sample.mean,
        sample.unflatten((scores / np.square(scores).sum(0)).T @ sample.values),
        pandas.DataFrame(cdist(centres, centres), names, names),
        pandas.DataFrame(_left_out(x, codes, sample.names), sample.names, names),
    )


def _left_out(x: np.ndarray, codes: np.ndarray, names: list[str] | None) -> np.ndarray:
    """``(n, groups)`` posteriors. Leaving a specimen out changes the scatter by a matrix of rank one."""
    counts = np.bincount(codes)
    n, g = len(x), len(counts)
    means = np.eye(g)[codes].T @ x / counts[:, None]
    inside = x - means[codes]
    whiten = np.linalg.inv(np.linalg.cholesky(inside.T @ inside)).T
    x, means, inside = x @ whiten, means @ whiten, inside @ whiten
    gain, own = counts[codes] / (counts[codes] - 1), np.square(inside).sum(1)
    rest = 1 - gain * own
    if len(rows := np.flatnonzero(rest < 1e-10)):
        raise InputError(f"only specimen {called(names, rows)} varies in some direction; lower n_components")
    overlap = (x * inside).sum(1, keepdims=True) - inside @ means.T
    squares = cdist(x, means, "sqeuclidean") + (gain / rest)[:, None] * overlap**2
    squares[np.arange(n), codes] = gain**2 * own / rest
    return softmax(np.log(counts) - (n - g - 1) * squares / 2, axis=1)
