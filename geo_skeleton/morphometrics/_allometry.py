"""How shape changes with size."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ._anova import ProcrustesAnova, procrustes_anova
from ._design import Groups, read_groups
from ._extra import require
from ._join import TableLike
from ._resampling import Seed
from ._sample import Specimens, coordinates, names_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Allometry:
    """What `allometry` returns. Printing it gives the ANOVA."""

    #: With groups, the row ``log(size):group`` tests whether their slopes differ.
    anova: ProcrustesAnova
    #: ``(n,)``: the centroid sizes.
    sizes: np.ndarray = field(repr=False)
    #: ``(k, m)``: the change in shape for a unit of log size, pooled within groups.
    slope: np.ndarray = field(repr=False)
    #: ``(n,)``: the centred shapes projected on the unit slope, to plot against size.
    scores: np.ndarray = field(repr=False)
    #: ``(n,)``: the same for the fitted shapes, which gives each group its own line.
    fitted_scores: np.ndarray = field(repr=False)
    #: ``(n, k, m)``: each specimen moved along the slope to the mean log size.
    adjusted: np.ndarray = field(repr=False)
    #: Each specimen's group, if there are groups.
    labels: list[str] | None = field(repr=False)

    @property
    def table(self) -> "DataFrame":
        return self.anova.table

    def shape_at(self, size: ArrayLike) -> np.ndarray:
        """``(..., k, m)``: the mean shape, moved along the slope to these centroid sizes."""
        if not (np.asarray(size) > 0).all():
            raise InputError("a centroid size must be positive; pass the size, not its logarithm")
        return self.anova.mean + np.multiply.outer(np.log(size) - np.log(self.sizes).mean(), self.slope)

    def __str__(self) -> str:
        return str(self.anova)


def allometry(
    landmarks: Specimens,
    groups: Groups | None = None,
    table: TableLike = None,
    *,
    covariance: Any = None,
    n_resamples: int = 999,
    rng: Seed = 0,
) -> Allometry:
    """Regress shape on log centroid size: the model ``log(size)``, or ``log(size) * group``.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks, or what `read_landmarks` returns.
        groups: A label for each specimen, or columns of ``table``, as in ``"species:site"``.
        table: As for `procrustes_anova`, like ``covariance``, ``n_resamples`` and ``rng``.

    Returns:
        The ANOVA, the common slope, the regression scores, and the shapes with size taken out.
    """
    coordinates(landmarks)
    labels, formula, frame = None, "log(size)", None
    if groups is not None:
        names, codes = read_groups(groups, landmarks, table)
        if lone := [name for name, count in zip(names, np.bincount(codes), strict=True) if count < 2]:
            raise InputError(
                f"group {', '.join(lone)} has one specimen, so no slope; merge it or leave it out"
            )
        labels, formula = [names[code] for code in codes], "log(size) * group"
        pandas = require("pandas")
        frame = pandas.DataFrame({"group": pandas.Categorical(labels, names)}, names_of(landmarks))
    fit = procrustes_anova(landmarks, formula, frame, covariance=covariance, n_resamples=n_resamples, rng=rng)
    model, sample = fit._model, fit._model.sample
    assert sample.sizes is not None
    parallel = model.design.blocks()[:3]
    slope = model.solver(np.hstack(parallel))[1] @ model.effects
    direction = slope / np.linalg.norm(slope)
    fitted = (fit.fitted - fit.mean).reshape(sample.values.shape)
    adjusted = sample.shapes(sample.values - parallel[1] * slope)
    scores = sample.values @ direction
    return Allometry(fit, sample.sizes, sample.unflatten(slope), scores, fitted @ direction, adjusted, labels)
