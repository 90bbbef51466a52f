"""Procrustes ANOVA."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, check_choice
from ._design import read_design
from ._extra import require
from ._join import TableLike
from ._linear import Hypothesis, LinearModel, span
from ._printing import printed
from ._resampling import Seed, verdict
from ._sample import Specimens, superimpose

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class ProcrustesAnova:
    """What `procrustes_anova` returns. Printing it gives the table."""

    #: A row for each term, then ``Residuals`` and ``Total``; columns df, ss, r2, f, z and p.
    table: "DataFrame"
    #: What each term was taken for, such as ``"covariate"`` or ``"3 groups"``.
    kinds: dict[str, str]
    title: str
    #: ``(terms, n_resamples)``: F under each shuffle.
    null_distribution: np.ndarray = field(repr=False)
    #: ``(k, m)`` for each column of the model. Factors are coded to sum to zero.
    coefficients: dict[str, np.ndarray] = field(repr=False)
    #: ``(n, k, m)``: the superimposed specimens, in the tangent plane at their mean.
    shapes: np.ndarray = field(repr=False)
    #: ``(n, k, m)``: the shapes that the model predicts.
    fitted: np.ndarray = field(repr=False)
    _model: LinearModel = field(repr=False)

    @property
    def residuals(self) -> np.ndarray:
        """``(n, k, m)``: `shapes` less `fitted`."""
        return self.shapes - self.fitted

    @property
    def mean(self) -> np.ndarray:
        """``(k, m)``: the average of `shapes`."""
        return self._model.sample.mean

    @property
    def sizes(self) -> np.ndarray | None:
        """``(n,)``: the centroid sizes."""
        return self._model.sample.sizes

    @property
    def data(self) -> "DataFrame":
        """The joined table, with a row for each specimen."""
        return self._model.design.table

    def __str__(self) -> str:
        table = self.table.copy()
        table.insert(0, "kind", [self.kinds.get(term, "") for term in table.index])
        return printed(self.title, table)


def procrustes_anova(
    landmarks: Specimens,
    formula: str,
    table: TableLike = None,
    *,
    ss_type: int = 1,
    covariance: Any = None,
    n_resamples: int = 999,
    rng: Seed = 0,
) -> ProcrustesAnova:
    """Test what explains shape, by least squares in the tangent plane at the Procrustes mean.

    A term's F is (SS / df) / (residual SS / residual df), with squares summed over all coordinates. Its
    p-value comes from shuffling the residuals of the model that the term is added to.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks, or what `read_landmarks` returns. An ``(n, p)`` or ``(n,)``
            array is taken for plain variables.
        formula: Such as ``"log(size) + sex * site"``, where ``size`` is the centroid size. A column of
            numbers is a covariate unless written ``C(family)``. Calls in it run as Python.
        table: The variables, which `join_table` matches to the specimens.
        ss_type: 1 adds the terms in order. 2 adds each to all that do not contain it. 3 adds each to all
            others, with factors that sum to zero and covariates at their means.
        covariance: ``(n, n)`` among the specimens, such as a phylogeny's, for generalised least squares.
            A data frame is matched by name.
        n_resamples: The number of shuffles.
        rng: Their seed or generator.

    Returns:
        The table, the coefficients and the fitted shapes.

    Example:
        >>> shapes = np.eye(5, 2) + 0.05 * np.random.default_rng(0).normal(size=(20, 5, 2))
        >>> result = procrustes_anova(shapes, "log(size) + sex", {"sex": ["f", "m"] * 10})
        >>> result.table["df"].tolist()
        [1, 1, 17, 19]
    """
    check_choice("ss_type", ss_type, (1, 2, 3))
    sample = superimpose(landmarks)
    model = LinearModel(sample, read_design(formula, landmarks, sample, table), covariance)
    design = model.design
    if len(design.terms) < 2:
        raise InputError(f"the formula {formula!r} has no term to test")
    blocks = [model.coordinates(block) for block in design.blocks()]
    hypotheses = [_hypothesis(model, blocks, index, ss_type) for index in range(1, len(blocks))]
    f, null = model.test(hypotheses, n_resamples, rng)

    kinds = {":".join(term): design.kind(term) for term in design.terms[1:]}
    total = model.rss + model.sum_of_squares(span(np.eye(len(model.effects)), span(blocks[0])))
    rows = [
        (tested.shape[1], model.sum_of_squares(tested), ratio, *verdict(ratio, values))
        for (tested, _), ratio, values in zip(hypotheses, f, null, strict=True)
    ]
    summary = anova_table([*kinds, "Residuals"], [*rows, (model.df, model.rss)], total, len(sample.values))
    title = (
        f"{'ANOVA' if sample.sizes is None else 'Procrustes ANOVA'} of {len(sample.values)} specimens: "
        f"type {'I' * ss_type} sums of squares, {'generalised least squares, ' * (covariance is not None)}"
        f"{n_resamples} permutations of residuals"
    )
    columns = np.hstack(design.blocks(centre=False))
    slopes = model.solver(columns) @ model.effects
    fitted = sample.shapes(columns @ slopes)
    slopes[0] += sample.mean.ravel()
    coefficients = dict(zip(design.labels(), sample.unflatten(slopes), strict=True))
    return ProcrustesAnova(
        summary, kinds, title, null, coefficients, sample.shapes(sample.values), fitted, model
    )


def anova_table(terms: list[str], rows: list[tuple], total: float, count: int) -> "DataFrame":
    """Rows of (df, ss, f, z, p), or of (df, ss) where there is no test, above their total."""
    rows = [*rows, (count - 1, total)]
    table = require("pandas").DataFrame(
        [(*row, np.nan, np.nan, np.nan)[:5] for row in rows], [*terms, "Total"], ["df", "ss", "f", "z", "p"]
    )
    table.insert(2, "r2", table["ss"] / total)
    return table.rename_axis("Term")


def _hypothesis(model: LinearModel, blocks: list[np.ndarray], index: int, ss_type: int) -> Hypothesis:
    terms, name = model.design.terms, ":".join(model.design.terms[index])
    others = {
        1: list(range(index)),
        2: [other for other, term in enumerate(terms) if not set(terms[index]) <= set(term)],
        3: [other for other in range(len(terms)) if other != index],
    }[ss_type]
    reduced = span(np.hstack([blocks[other] for other in others]))
    tested = span(blocks[index], reduced)
    if not tested.size or (ss_type == 3 and tested.shape[1] < blocks[index].shape[1]):
        culprits = [
            ":".join(terms[other])
            for other in others[1:]
            if span(blocks[index], span(np.hstack([blocks[i] for i in others if i != other]))).size
            > tested.size
        ]
        raise InputError(
            f"{name} is confounded with {' and '.join(culprits) or 'the other terms'}, or some of their "
            f"combinations have no specimen. Drop one, nest them as outer / inner"
            + ", or use ss_type=1"
            * (ss_type > 1)
        )
    return Hypothesis(tested, span(np.eye(len(reduced)), reduced))
