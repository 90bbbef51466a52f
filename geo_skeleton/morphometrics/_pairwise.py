"""Pairwise comparisons of a fitted model's group means or slopes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ._anova import ProcrustesAnova
from ._design import Design, crossed, read_terms
from ._extra import require
from ._linear import Hypothesis, LinearModel, span
from ._printing import printed
from ._resampling import Seed, holm, shuffles, verdict

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_GROUPS = 200


@dataclass(frozen=True, eq=False)
class Pairwise:
    """What `pairwise` returns. Printing it gives the table."""

    #: A row for each pair of groups; columns distance, f, z, p and p_holm, and for slopes angle, in degrees.
    table: "DataFrame"
    groups: list[str]
    #: ``(groups, k, m)``: the fitted mean shapes, or the slopes.
    estimates: np.ndarray = field(repr=False)
    title: str

    def __str__(self) -> str:
        return printed(self.title, self.table)


def pairwise(
    fit: ProcrustesAnova,
    groups: str,
    *,
    slopes: str | None = None,
    null: str | None = None,
    n_resamples: int = 999,
    rng: Seed = 0,
) -> Pairwise:
    """Compare each two groups in a fitted model.

    Means are the model's, with covariates at their means and the levels of other factors weighted equally.
    Each pair is tested by shuffling the residuals of the model in which only those two are equal, so a
    third group that differs does not sway it. The statistic is F, the squared distance over its error.

    Args:
        fit: What `procrustes_anova` returns.
        groups: A factor of its formula, or several that are crossed, as in ``"species:site"``.
        slopes: A covariate of its formula, such as ``"log(size)"``, to compare its slopes instead.
        null: Some of the model's terms, as a formula. Test instead whether each distance is greater than
            this smaller model predicts, by shuffling its residuals. That is geomorph's test.
        n_resamples: The number of shuffles.
        rng: Their seed or generator.

    Returns:
        The distances with their tests, and the means or slopes.
    """
    model, design = fit._model, fit._model.design
    factors = [_find(design, name, True) for name in groups.replace("*", ":").split(":")]
    variables = [design.variables[name] for name in factors]
    labels, codes = reduce(crossed, [(own.labels, own.columns.argmax(1)) for own in variables])
    check_group_count(labels)
    at = {}
    for name, variable in design.variables.items():
        usual = 1 / len(variable.labels) if variable.is_factor else variable.columns.mean(0)
        at[name] = np.full((len(labels), len(variable.labels)), usual)
        if name in factors:
            at[name] = variable.columns[np.unique(codes, return_index=True)[1]]
    rows, step = np.hstack(design.blocks(at)), 1.0
    if slopes is not None:
        name = _find(design, slopes, False)
        step = float(design.variables[name].columns.std())
        rows = np.hstack(design.blocks(at | {name: at[name] + step})) - rows
    columns = np.hstack(design.blocks())
    weights = rows @ model.solver(columns)
    if (np.abs(weights @ model.coordinates(columns) - rows) > 1e-6 * np.abs(columns).max(0) + 1e-14).any():
        raise InputError(
            f"the model cannot estimate every group of {groups}, as some combinations of its factors have no "
            "specimen; cross those factors in groups too, or fit a model without them"
        )
    pairs, hypotheses = list(combinations(range(len(labels)), 2)), []
    for a, b in pairs:
        if np.linalg.norm(weights[a] - weights[b]) <= 1e-9 * np.linalg.norm(weights):
            raise InputError(
                f"the model gives {labels[a]} and {labels[b]} one slope; fit {slopes} * {groups}"
            )
        direction = span((weights[a] - weights[b])[:, None])
        hypotheses.append(Hypothesis(direction, direction))
    f, values = model.test(hypotheses, n_resamples, rng)
    verdicts = list(map(verdict, f, values))
    if null is not None:
        verdicts = _beyond(model, null, np.hstack([tested for tested, _ in hypotheses]).T, n_resamples, rng)
    estimates = weights @ model.effects / step
    measures = {"distance": [np.linalg.norm(estimates[a] - estimates[b]) for a, b in pairs]}
    if slopes is not None:
        units = estimates / np.linalg.norm(estimates, axis=1, keepdims=True)
        measures["angle"] = [np.degrees(np.arccos(np.clip(units[a] @ units[b], -1, 1))) for a, b in pairs]
    table = pairs_table(labels, {**measures, "f": f}, verdicts)
    title = (
        f"{f'Slopes on {slopes}' if slopes else 'Means'} by {groups}: {n_resamples} permutations of residuals"
    )
    title += "" if null is None else f" of {null}"
    return Pairwise(
        table, labels, (model.sample.unflatten if slopes else model.sample.shapes)(estimates), title
    )


def _beyond(
    model: LinearModel, null: str, contrasts: np.ndarray, n_resamples: int, rng: Seed
) -> list[tuple[float, float]]:
    """Test each contrast's length against the null model's fit plus its shuffled residuals."""
    terms, blocks = list(map(set, model.design.terms)), model.design.blocks()
    wanted = read_terms(null)
    if strays := [":".join(term) for term in wanted if set(term) not in terms]:
        raise InputError(f"null must be part of the model, which has no term {', '.join(strays)}")
    kept = span(model.coordinates(np.hstack([blocks[terms.index(set(term))] for term in wanted])))
    fitted = kept @ (kept.T @ model.effects)
    residuals = model.residuals + model.basis @ (model.effects - fitted)
    cost = len(contrasts) * sum(residuals.shape)
    lengths = [
        np.linalg.norm(contrasts @ (fitted + model.basis[orders].swapaxes(1, 2) @ residuals), axis=2)
        for orders in shuffles(len(residuals), n_resamples, rng, cost)
    ]
    return list(map(verdict, np.linalg.norm(contrasts @ model.effects, axis=1), np.vstack(lengths).T))


def _find(design: Design, name: str, is_factor: bool) -> str:
    """A variable's name as the formula spells it."""
    known = [key for key, own in design.variables.items() if own.is_factor == is_factor]
    known = known if is_factor else [key for key in known if len(design.variables[key].labels) == 1]
    wanted = name.replace(" ", "").strip("`")
    for key in known:
        if key.replace(" ", "") in (wanted, f"C({wanted})"):
            return key
    kind = "factor" if is_factor else "covariate"
    raise InputError(f"the model has no {kind} {name!r}; it has {', '.join(known) or 'none'}")


def check_group_count(labels: Sequence[str]) -> None:
    if len(labels) > _MOST_GROUPS:
        raise InputError(f"at most {_MOST_GROUPS} groups can be compared in pairs, not {len(labels)}")


def pairs_table(
    labels: Sequence[str], measures: dict[str, Any], verdicts: Sequence[tuple[float, float]]
) -> "DataFrame":
    """A row for each pair, in the order of `itertools.combinations`."""
    pandas = require("pandas")
    index = pandas.MultiIndex.from_tuples(list(combinations(labels, 2)), names=["First", "Second"])
    z, p = np.reshape(verdicts, (-1, 2)).T
    return pandas.DataFrame({**measures, "z": z, "p": p, "p_holm": holm(p)}, index)
