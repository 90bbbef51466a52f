"""A permutation test for a difference of two means."""

from dataclasses import dataclass

import numpy as np
import torch
from geoopt import Manifold
from torch import Tensor

from ..errors import InputError
from ._means import frechet_mean
from ._samples import Array, checked_points, has_landmarks

#: Permutations run together until they hold about this many coordinates.
_BATCH_COORDINATES = 2**21


@dataclass(frozen=True)
class MeanDifference:
    """What `mean_difference_test` returns."""

    #: The distance between the two Fréchet means.
    statistic: float
    pvalue: float
    #: The statistic under each relabelling.
    null_distribution: Tensor


@torch.no_grad()
def mean_difference_test(
    manifold: Manifold,
    first: Array,
    second: Array,
    *,
    paired: bool = False,
    n_resamples: int = 999,
    rng: int | np.random.Generator | None = 0,
) -> MeanDifference:
    """Test whether two samples, each ``(n, *point_shape)``, have the same Fréchet mean.

    The null hypothesis is that the labels are exchangeable: among all specimens or, if `paired`, within
    each pair of rows. Both means are found afresh, in float64, for every relabelling. The test is exact
    where there are at most `n_resamples` of them. See `scipy.stats.permutation_test`.
    """
    from scipy.stats import permutation_test

    groups = [
        checked_points(manifold, group, name=f"in the {name} group, specimen").double()
        for name, group in (("first", first), ("second", second))
    ]
    sizes = [len(group) for group in groups]
    if groups[0].shape[1:] != groups[1].shape[1:] or (paired and sizes[0] != sizes[1]):
        raise InputError(f"the groups do not match: {tuple(groups[0].shape)} and {tuple(groups[1].shape)}")
    if min(sizes) < 2:
        raise InputError(f"each group needs two or more specimens, got {sizes[0]} and {sizes[1]}")
    pooled = torch.cat(groups)
    if has_landmarks(manifold):
        pooled = manifold.projx(pooled)

    def distance(*labels: np.ndarray) -> np.ndarray:
        means = [frechet_mean(manifold, pooled[rows.astype(np.int64)]) for rows in labels]
        return manifold.dist(*means).cpu().numpy()

    indices = np.split(np.arange(len(pooled), dtype=np.float64), sizes[:1])
    observed = float(distance(*indices))

    def statistic(*labels: np.ndarray, axis: int) -> np.ndarray:
        values = distance(*labels)
        # A relabelling that ties with the data must count as a tie, whatever the rounding.
        return np.where(
            np.abs(values - observed) <= 1e-10 * observed + 1e-13 * float(pooled[0].norm()), observed, values
        )

    result = permutation_test(
        indices,
        statistic,
        permutation_type="samples" if paired else "independent",
        vectorized=True,
        n_resamples=n_resamples,
        batch=max(1, _BATCH_COORDINATES // pooled.numel()),
        alternative="greater",
        axis=-1,
        rng=rng,
    )
    return MeanDifference(observed, float(result.pvalue), torch.from_numpy(result.null_distribution))
