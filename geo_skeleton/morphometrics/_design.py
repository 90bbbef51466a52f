"""From a formula and a table to the columns of a linear model."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..errors import InputError
from ..io import Landmarks, quote
from ._extra import require
from ._join import TableLike, joined
from ._sample import Sample, Specimens, as_array, called, names_of

if TYPE_CHECKING:
    from pandas import DataFrame

#: The names of the variables that are multiplied. The intercept has none.
Term: TypeAlias = tuple[str, ...]
#: A label for each specimen, or a column's name. ``"species:site"`` crosses two columns.
Groups: TypeAlias = str | Sequence[Any] | np.ndarray


@dataclass(frozen=True, eq=False)
class Variable:
    """A factor, as a column of indicators for each level, or a covariate."""

    columns: np.ndarray
    labels: list[str]
    is_factor: bool


@dataclass(frozen=True, eq=False)
class Design:
    """The terms of a model, the intercept first, and their variables."""

    terms: list[Term]
    variables: dict[str, Variable]
    #: The joined table.
    table: "DataFrame"

    def blocks(self, at: Mapping[str, np.ndarray] | None = None, *, centre: bool = True) -> list[np.ndarray]:
        """Each term's columns, for the specimens or ``at`` other values of all variables.

        Factors sum to zero and covariates are centred wherever that leaves the model as it is.
        """
        count = len(next(iter(at.values())) if at else self.table)
        blocks = []
        for term in self.terms:
            block = np.ones((count, 1))
            for name in term:
                variable = self.variables[name]
                part = at[name] if at else variable.columns
                if self._has_margin(term, name) and variable.is_factor:
                    part = part[:, :-1] - part[:, -1:]
                elif self._has_margin(term, name) and centre:
                    part = part - variable.columns.mean(0)
                block = (block[:, :, None] * part[:, None]).reshape(count, -1)
            blocks.append(block)
        return blocks

    def labels(self) -> list[str]:
        """A name for each column of the blocks."""
        labels = []
        for term in self.terms:
            products: list[Term] = [()]
            for name in term:
                variable = self.variables[name]
                own = [f"{name}[{label}]" for label in variable.labels] if variable.labels[1:] else [name]
                own = own[:-1] if variable.is_factor and self._has_margin(term, name) else own
                products = [(*product, label) for product in products for label in own]
            labels += [":".join(product) or "Intercept" for product in products]
        return labels

    def _has_margin(self, term: Term, name: str) -> bool:
        return set(term) - {name} in map(set, self.terms)

    def kind(self, term: Term) -> str:
        """What a term was taken for, such as ``"covariate × 3 groups"``."""
        variables = (self.variables[name] for name in term)
        return " × ".join(f"{len(v.labels)} groups" if v.is_factor else "covariate" for v in variables)


def read_design(formula: str, landmarks: Specimens, sample: Sample, table: TableLike) -> Design:
    """Evaluate a formula on the joined table, with ``size`` for the centroid size."""
    parsed = _parse(formula)
    needed = sorted(map(str, parsed.required_variables - {"sqrt"}))
    frame = joined(landmarks, table, wanted=needed)
    if "size" in needed and sample.sizes is not None:
        if "size" in frame and not np.array_equal(frame["size"], sample.sizes):
            message = "size in a formula is the centroid size; to use the table's column size, rename it"
            warnings.warn(message, stacklevel=3)
        frame["size"] = _comparable_sizes(landmarks, sample.sizes)
    for name in needed:
        _check_column(frame, name, sample.names)
    factors = {factor.expr: factor for term in parsed for factor in term.factors if factor.expr != "1"}
    variables = {name: _evaluate(factor, frame, sample.names) for name, factor in factors.items()}
    return Design(read_terms(formula), variables, frame)


def read_terms(formula: str) -> list[Term]:
    return [tuple(factor.expr for factor in term.factors if factor.expr != "1") for term in _parse(formula)]


def _parse(formula: str) -> Any:
    formulaic = require("formulaic")
    if not isinstance(formula, str):
        raise InputError(f'the formula must be text, such as "log(size) + sex", not {type(formula).__name__}')
    response, _, right = formula.rpartition("~")
    if response.strip() not in ("", "shape", "coords"):
        raise InputError(f"the response is always the shape; leave out {quote(response.strip() + ' ~')}")
    try:
        parsed = formulaic.Formula(right)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        raise InputError(f"cannot read the formula {formula!r}: {_first_line(error)}") from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError(f"the formula {formula!r} has several parts; join its terms with +")
    if "1" not in map(str, parsed):
        raise InputError(f"the formula {formula!r} drops the intercept, which is the mean shape; keep it")
    return parsed


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _comparable_sizes(landmarks: Specimens, sizes: np.ndarray) -> np.ndarray:
    if isinstance(landmarks, Landmarks) and 0 < (unscaled := ~(landmarks.scales > 0)).sum() < len(sizes):
        rows = called(landmarks.names, np.flatnonzero(unscaled))
        raise InputError(f"sizes cannot be compared, as specimen {rows} has no SCALE; add it")
    if sizes.std() < 1e-4 * sizes.mean():
        raise InputError(
            "all specimens have one size, as after a superimposition; "
            "pass the raw landmarks, or put their sizes in the table under another name"
        )
    return sizes


def _check_column(frame: "DataFrame", name: str, names: list[str] | None) -> None:
    if name not in frame:
        raise InputError(
            f"the table has no column {quote(name)}; it has {', '.join(map(quote, frame)) or 'none'}. "
            "In a formula the centroid size is size, and a name with spaces goes between `backticks`"
        )
    if len(rows := np.flatnonzero(frame[name].isna())):
        raise InputError(
            f"{quote(name)} is missing for specimen {called(names, rows)}; fill it in, or leave those out"
        )


def _check_spelling(name: str, levels: Sequence[str]) -> None:
    """Refuse a column that is a factor only through a slip of the keyboard."""
    spellings: dict[str, str] = {}
    for level in levels:
        if (other := spellings.setdefault(level.casefold(), level)) != level:
            raise InputError(
                f"{quote(name)} has both {quote(other)} and {quote(level)}; "
                f"spell them alike, or write C({name}) if they differ"
            )


def _evaluate(factor: Any, frame: "DataFrame", names: list[str] | None) -> Variable:
    formulaic, name = require("formulaic"), factor.expr
    alone = formulaic.SimpleFormula([formulaic.parser.types.Term([factor])])
    try:
        with np.errstate(all="ignore"):
            matrix = alone.get_model_matrix(
                frame.reset_index(drop=True), context={"sqrt": np.sqrt}, na_action="ignore", output="numpy"
            )
        columns = np.asarray(matrix, dtype=float)
    except (formulaic.errors.FormulaicError, TypeError, ValueError) as error:
        raise InputError(f"cannot evaluate {name}: {_first_line(error)}") from None
    if len(rows := np.flatnonzero(~np.isfinite(columns).all(1))):
        raise InputError(f"{name} is not a finite number for specimen {called(names, rows)}")
    if np.ptp(columns, axis=0).max() <= 1e-12 * np.abs(columns).max():
        raise InputError(f"{name} is the same for all specimens; leave it out of the formula")
    contrasts = matrix.model_spec.factor_contrasts.get(factor)
    if contrasts is None:
        return Variable(columns, [str(index + 1) for index in range(columns.shape[1])], False)
    if len(rows := np.flatnonzero(~columns.any(1))):
        raise InputError(f"{name} has no level for specimen {called(names, rows)}")
    used = np.flatnonzero(columns.any(0))
    levels = [as_label(contrasts.levels[column]) for column in used]
    if name in frame and frame[name].dtype != "category":
        _check_spelling(name, levels)
        words = [level for level in levels if not _is_number(level)]
        if 2 * len(words) < len(levels):
            fix = f"correct {quote(words[0])}, or" if words else "use one decimal mark, or"
            raise InputError(f"{quote(name)} is not all numbers; {fix} write C({name}) if it names groups")
    return Variable(columns[:, used], levels, True)


def _is_number(text: str) -> bool:
    return text.lstrip("+-").replace(".", "").replace(",", "").isdigit()


def as_label(level: object) -> str:
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def read_groups(groups: Groups, landmarks: Specimens, table: TableLike) -> tuple[list[str], np.ndarray]:
    """The sorted names of the groups, and each specimen's index among them."""
    pandas, names = require("pandas"), names_of(landmarks)
    if isinstance(groups, str):
        wanted = [name.strip(" `") for name in groups.replace("*", ":").split(":")]
        frame = joined(landmarks, table, wanted=[name.removeprefix("C(").rstrip(")") for name in wanted])
    else:
        count, wanted = len(as_array(landmarks)), ["the label"]
        if np.shape(groups) != (count,):
            raise InputError(f"expected a label for each of {count} specimens, got shape {np.shape(groups)}")
        # A series that is indexed by name is joined like a table.
        named = names and isinstance(groups, pandas.Series) and groups.index.isin(names).any()
        labels = {wanted[0]: groups if named else list(groups)}
        frame = joined(landmarks if named else np.empty(count), labels)
    factors = []
    for name in wanted:
        column = name[2:-1] if name.startswith("C(") else name
        _check_column(frame, column, names)
        codes, levels = pandas.factorize(frame[column], sort=True)
        factors.append((list(map(as_label, levels)), codes))
        if column == name and isinstance(groups, str):
            _check_spelling(name, factors[-1][0])
    return reduce(crossed, factors)


def crossed(first: tuple[list[str], np.ndarray], second: tuple[list[str], np.ndarray]) -> Any:
    """The combinations of two groupings that occur."""
    cells, codes = np.unique(first[1] * len(second[0]) + second[1], return_inverse=True)
    return [f"{first[0][cell // len(second[0])]}:{second[0][cell % len(second[0])]}" for cell in cells], codes
