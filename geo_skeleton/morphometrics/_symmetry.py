"""Bilateral symmetry: of one object with a midline, or of a left and a right object."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..io import Landmarks
from ..statistics import as_tensor, generalized_procrustes, shape_space_of
from ._design import Groups, read_groups
from ._join import TableLike
from ._printing import printed
from ._resampling import Seed
from ._sample import Specimens, coordinates, indices, superimpose
from ._sides import TwoSides

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class BilateralSymmetry:
    """What `bilateral_symmetry` returns. Printing it gives the tables."""

    #: Rows individual, side (directional asymmetry), individual:side (fluctuating asymmetry), Residuals
    #: (measurement error, if there are replicates) and Total; columns df, ss, r2, f, z and p.
    table: "DataFrame"
    #: The same for centroid size. Object symmetry has none, nor have specimens of one size.
    size_table: "DataFrame | None"
    individuals: list[str] = field(repr=False)
    #: The two sides' labels. In object symmetry they are the original and its relabelled mirror image.
    sides: list[str]
    #: Whether the second side was mirrored to face the first.
    reflected: bool
    #: ``(k, m)``
    mean: np.ndarray = field(repr=False)
    #: ``(individuals, k, m)``: the average of each one's two sides.
    symmetric: np.ndarray = field(repr=False)
    #: ``(individuals, k, m)``: the first side less the second, added to `mean`.
    asymmetric: np.ndarray = field(repr=False)
    #: ``(2, k, m)``: the mean of each side.
    directional: np.ndarray = field(repr=False)
    #: ``(individuals, k, m)``: `asymmetric` less the mean difference of the sides.
    fluctuating: np.ndarray = field(repr=False)

    def __str__(self) -> str:
        title = f"Symmetry of {len(self.individuals)} individuals, {' against '.join(self.sides)}"
        text = printed(title + ", which was mirrored" * self.reflected, self.table)
        return text if self.size_table is None else f"{text}\n\n{printed('Centroid size', self.size_table)}"


def bilateral_symmetry(
    landmarks: Specimens,
    individuals: Groups | None = None,
    *,
    pairs: ArrayLike | None = None,
    sides: Groups | None = None,
    table: TableLike = None,
    n_resamples: int = 999,
    rng: Seed = 0,
) -> BilateralSymmetry:
    """Split variation into individuals, directional and fluctuating asymmetry, and measurement error.

    Individuals and sides are tested over their interaction, and that over the replicates. Specimens of one
    individual and side are replicates. The degrees of freedom are not multiplied by the shape's dimension.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks, or what `read_landmarks` returns.
        individuals: A label for each specimen, or a column of ``table``. By default each is an individual.
        pairs: For object symmetry, ``(pairs, 2)`` landmarks that mirror each other, counted from 0. All
            others lie on the midline. Each specimen is superimposed with its relabelled mirror image.
        sides: For matching symmetry, each specimen's side, given like ``individuals``. The second side is
            mirrored if it fits the first better so.
        table: As for `procrustes_anova`, like ``n_resamples`` and ``rng``.

    Returns:
        The ANOVA, and the symmetric and asymmetric parts of each individual.

    Example:
        >>> kite = np.array([[0, 2], [-1, 1], [1, 1], [0, -2]])
        >>> kites = kite + np.random.default_rng(0).normal(0, 0.05, (20, 4, 2))
        >>> bilateral_symmetry(kites, pairs=[(1, 2)]).table["df"].tolist()
        [19, 1, 19, 39]
    """
    if (pairs is None) == (sides is None):
        raise InputError("give either pairs, for object symmetry, or sides, for matching symmetry")
    points = coordinates(landmarks)
    n, k, m = points.shape
    names = landmarks.names if isinstance(landmarks, Landmarks) else list(map(str, range(n)))
    labels, who = (names, np.arange(n)) if individuals is None else read_groups(individuals, landmarks, table)
    mirror, dimensions, reflected = np.r_[-1, np.ones(m - 1)], None, False
    if sides is None:
        partner, dimensions = _partners(pairs, k, m)
        points = np.concatenate([points, points[:, partner] * mirror])
        names = [*names, *(f"{name}, mirrored" for name in names)]
        side_labels, side, who = ["original", "mirror image"], np.repeat([0, 1], n), np.tile(who, 2)
        _check_pairs(points[:n], points[n:])
    else:
        side_labels, side = read_groups(sides, landmarks, table)
        if len(side_labels) != 2:
            raise InputError(f"sides must have two labels, but has {', '.join(side_labels[:10])}")
        first, second = (generalized_procrustes(points[side == s]).mean for s in (0, 1))
        distance = shape_space_of(first[None]).dist
        if reflected := bool(distance(first, second * first.new_tensor(mirror)) < distance(first, second)):
            points = np.where(side[:, None, None], points * mirror, points)
    counts = np.bincount(2 * who + side, minlength=2 * len(labels)).reshape(-1, 2)
    if lacking := [label for label, own in zip(labels, counts, strict=True) if not own.all()]:
        raise InputError(
            f"individual {', '.join(lacking)} has only one side; leave it out, or correct the labels"
        )
    if len(labels) < 2:
        raise InputError("the analysis needs two or more individuals")

    sample = superimpose(points, names)
    generator, size_table = np.random.default_rng(rng), None
    shape = TwoSides(sample.values, who, side, counts, dimensions)
    summary = shape.table(n_resamples, generator)
    if sides is not None and sample.sizes is not None and np.ptp(sample.sizes) > 1e-9 * sample.sizes.max():
        size = TwoSides(sample.sizes[:, None] - sample.sizes.mean(), who, side, counts)
        size_table = size.table(n_resamples, generator)
    differences = shape.cells[:, 0] - shape.cells[:, 1]
    parts = shape.cells.mean(1), differences, shape.cells.mean(0), differences - differences.mean(0)
    return BilateralSymmetry(
        summary, size_table, labels, side_labels, reflected, sample.mean, *map(sample.shapes, parts)
    )


def _partners(pairs: object, k: int, m: int) -> tuple[np.ndarray, tuple[int, int]]:
    """Each landmark's mirror partner, and the dimensions of symmetric and of asymmetric variation."""
    both = indices("pairs", pairs, k)
    if both.ndim != 2 or both.shape[1] != 2 or not len(both) or m not in (2, 3):
        raise InputError(f"pairs must be rows of two landmarks in 2D or 3D, but has shape {both.shape}")
    for index in np.flatnonzero(np.bincount(both.ravel()) > 1)[:1]:
        raise InputError(f"pairs names landmark {index} twice; a landmark of the midline is in no pair")
    partner, midline = np.arange(k), k - both.size
    partner[both] = both[:, ::-1]
    return partner, (m * len(both) + (m - 1) * midline - 2 * (m - 1), m * len(both) + midline - m)


def _check_pairs(points: np.ndarray, images: np.ndarray) -> None:
    """Wrong pairs make the mirror image another shape altogether."""
    own, image = as_tensor(points), as_tensor(images)
    if (distance := float(shape_space_of(own).dist(own, image).median())) > 0.5:
        warnings.warn(
            f"the specimens lie {distance:.2f} rad from their mirror images; "
            "check that the pairs are complete and count from 0",
            stacklevel=3,
        )
