"""How much shape varies within groups."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ._design import Groups, read_design, read_groups
from ._extra import require
from ._join import TableLike
from ._linear import span
from ._pairwise import check_group_count, pairs_table
from ._printing import printed
from ._resampling import Seed, shuffles, verdict
from ._sample import Specimens, called, superimpose

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Disparity:
    """What `disparity` returns. Printing it gives both tables."""

    #: A row for each group. With S its summed squared residuals: n, variance S / n, partial S / (N − 1),
    #: and unbiased, which makes up for what the model has fitted.
    table: "DataFrame"
    #: A row for each pair of groups; columns difference, of the unbiased variances, z, p and p_holm.
    pairs: "DataFrame"
    #: ``(n,)``: each specimen's squared residual.
    squares: np.ndarray = field(repr=False)

    def __str__(self) -> str:
        pairs = "\n\n" + printed("Differences in variance", self.pairs) if len(self.pairs) else ""
        return printed("Procrustes variance", self.table) + pairs


def disparity(
    landmarks: Specimens,
    groups: Groups | None = None,
    table: TableLike = None,
    *,
    formula: str | None = None,
    n_resamples: int = 999,
    rng: Seed = 0,
) -> Disparity:
    """Each group's Procrustes variance, the mean squared distance from its mean, and whether two differ.

    The test shuffles squared residuals between the two groups. Each is first divided by one minus its
    leverage, since a small group would otherwise seem to vary less.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks, or what `read_landmarks` returns.
        groups: A label for each specimen, or columns of ``table``, as in ``"species:site"``. By default
            all specimens are one group.
        table: As for `procrustes_anova`, like ``n_resamples`` and ``rng``.
        formula: Measure from this model instead of the groups' means: ``"1"`` for the grand mean, or
            ``"log(size) + species"`` to leave out allometry.

    Returns:
        The variances and their pairwise tests.
    """
    sample = superimpose(landmarks)
    n = len(sample.values)
    labels, codes = (["All"], np.zeros(n, int)) if groups is None else read_groups(groups, landmarks, table)
    check_group_count(labels)
    columns = np.eye(len(labels))[codes]
    if formula is not None:
        columns = np.hstack(read_design(formula, landmarks, sample, table).blocks())
    basis, counts = span(columns), np.bincount(codes)
    left = 1 - np.square(basis).sum(1)
    if len(rows := np.flatnonzero(left < 1e-9)):
        raise InputError(
            f"specimen {called(sample.names, rows)} is alone in its group, which therefore has no variance; "
            "merge the group or leave it out"
        )
    squares = np.square(sample.values - basis @ (basis.T @ sample.values)).sum(1)
    sums, unbiased = np.bincount(codes, squares), np.bincount(codes, squares / left) / counts
    summary = {"n": counts, "variance": sums / counts, "partial": sums / (n - 1), "unbiased": unbiased}

    generator, differences, verdicts = np.random.default_rng(rng), [], []
    for a, b in combinations(range(len(labels)), 2):
        rows = np.r_[np.flatnonzero(codes == a), np.flatnonzero(codes == b)]
        weights = np.where(codes[rows] == a, 1 / counts[a], -1 / counts[b])
        values = (squares / left)[rows]
        # Residuals from one mean are not independent, so their average varies more than a shuffle's would.
        values, weights = values - values.mean(), weights / np.sqrt(left[rows])
        null = [
            np.abs(values[orders] @ weights)
            for orders in shuffles(len(rows), n_resamples, generator, len(rows))
        ]
        differences.append(abs(unbiased[a] - unbiased[b]))
        verdicts.append(verdict(differences[-1], np.concatenate(null)))
    frame = require("pandas").DataFrame(summary, labels).rename_axis("Group")
    return Disparity(frame, pairs_table(labels, {"difference": differences}, verdicts), squares)
