"""A whole study in one call."""

import os
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from itertools import pairwise as neighbours
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from ..errors import InputError, check_choice
from ..io import Landmarks, StrPath, column_key, quote
from ..learning import TangentSpace
from ..manifolds import KendallShapeSpace
from ..plot import MAX_GROUPS
from ..statistics import generalized_procrustes
from ._anova import ProcrustesAnova, procrustes_anova
from ._design import read_groups
from ._extra import installed
from ._figures import Look
from ._findings import ShapeAnalysis
from ._join import TableLike
from ._outliers import find_outliers, mirrored_specimens
from ._pairwise import Pairwise, pairwise
from ._preparation import Preparation
from ._report import check_folder, write_report
from ._symmetry import bilateral_symmetry


def analyze_shapes(
    landmarks: Landmarks,
    out: StrPath | None = None,
    *,
    table: TableLike = None,
    formula: str | None = None,
    ss_type: int = 1,
    groups: str | None = None,
    exclude: Collection[str] = (),
    drop: str | None = None,
    estimate: bool = False,
    curves: Sequence[Sequence[int]] = (),
    surfaces: Sequence[Any] = (),
    criterion: str = "bending",
    pairs: Sequence[Sequence[int]] = (),
    sides: str | None = None,
    individuals: str | None = None,
    n_resamples: int = 999,
    seed: int = 0,
    edges: Sequence[tuple[int, int]] = (),
    color: str | None = None,
    deviations: float = 2.0,
    width: float = 85.0,
) -> ShapeAnalysis:
    """Run a landmark study, from the raw specimens to its tables, figures and report.

    The steps are: leave out or estimate what is missing, name outliers, slide semilandmarks, split off
    asymmetry, take the principal components of log_μ(x) at the Fréchet mean μ, test the formula, and compare
    groups. Outliers and mirror images are named, but neither removed nor corrected. Landmarks count from 0.

    Args:
        landmarks: What `read_landmarks` returns, with ``(n, k, m)`` coordinates.
        out: A folder for the results. No file that we did not write is replaced.
        table: The specimens' variables, as `join_table` takes them.
        formula: The model for `procrustes_anova`, such as ``"log(size) + sex * site"``.
        ss_type: Its type of sums of squares: 1, 2 or 3.
        groups: The factors whose means `pairwise` compares, such as ``"sex:site"``. By default all of the
            formula's are crossed, if that makes at most 30 groups.
        exclude: The names of specimens to leave out.
        drop: ``"specimens"`` or ``"landmarks"``: what to leave out where landmarks are missing.
        estimate: Fill those gaps by `estimate_missing` instead.
        curves: For `slide_semilandmarks`, each curve's landmarks from end to end.
        surfaces: Likewise, the landmarks that slide on a surface, or a list of them for each of several.
        criterion: What sliding minimises: ``"bending"`` or ``"procrustes"``.
        pairs: Left and right landmarks, for object symmetry. Later steps then use the symmetric shapes.
        sides: The column of each specimen's side, for matching symmetry, with the same effect.
        individuals: The column that says which specimens are sides or replicates of one individual.
        n_resamples: The number of shuffles in each test.
        seed: Their seed.
        edges: Pairs of landmarks to join in the figures. By default, neighbours on ``curves``.
        color: The column that colours the figures. By default, ``groups``.
        deviations: How many standard deviations from the mean the modes are drawn.
        width: Of the PDF and SVG figures, in millimetres.

    Returns:
        The superimposition, the components and each step's result.

    Example:
        >>> data = read_landmarks("heads.tps")  # doctest: +SKIP
        >>> analyze_shapes(data, "results", table="heads.csv", formula="log(size) + sex")  # doctest: +SKIP
    """
    check_choice("drop", drop, (None, "specimens", "landmarks"))
    if drop and estimate:
        raise InputError("give either --drop or --estimate")
    if groups and not formula:
        raise InputError(f"groups are compared within a model; add one, such as --formula {quote(groups)}")
    if individuals and not (len(pairs) or sides):
        raise InputError("--individuals is for a study of symmetry; add --pairs or --sides")
    if sides and (len(pairs) or not individuals):
        raise InputError("--sides needs --individuals, the column that pairs the sides up, and no --pairs")
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"the seed must be a whole number from 0, not {seed!r}")
    count = landmarks.coordinates.shape[1]
    if len(surfaces) and not np.ndim(surfaces[0]):
        surfaces = [surfaces]
    for name, lists in {"edges": edges, "curves": curves, "surfaces": surfaces, "pairs": pairs}.items():
        if not all(np.ndim(own) == 1 for own in lists):
            raise InputError(f"{name} must be a list of lists of landmarks")
        if not all(0 <= index < count for index in chain(*lists)):
            raise InputError(f"--{name} takes landmarks from 1 to {count}, and {name}= from 0 to {count - 1}")
    if out is not None:
        check_folder(Path(out), [landmarks.source, table if isinstance(table, str | os.PathLike) else None])
    shuffling: dict[str, Any] = {"n_resamples": n_resamples, "rng": seed}
    columns = re.findall(r"[^\W\d]\w*", " ".join(filter(None, (formula, color, sides, individuals))))

    with _noting_warnings() as warned:
        study = Preparation(landmarks)
        study.exclude([exclude] if isinstance(exclude, str) else exclude)
        study.drop_incomplete(drop, estimate)
        _check_size(study.sample)
        if table is not None or formula or len(pairs) or sides:
            study.join(table, columns)
        if sides:
            study.face_one_way(sides)
        study.estimate()
        outliers = None
        if installed() and len(study.sample.names) >= 5:
            outliers = find_outliers(study.sample)
        if len(curves) or len(surfaces):
            study.slide(curves, surfaces, criterion)
        prepared, symmetry = study.sample if study.edited else None, None
        if len(pairs) or sides:
            partners = study.renumbered("--pairs", pairs) or None
            symmetry = bilateral_symmetry(
                study.sample, individuals, pairs=partners, sides=sides, table=study.table, **shuffling
            )
            study.methods.append(f"{'Matching' if sides else 'Object'} symmetry was tested.")
            for name in set(study.symmetrise(symmetry, individuals)) & set(
                re.findall(r"\w+", f"{formula} {color}")
            ):
                raise InputError(f"{quote(name)} differs within an individual, which has one symmetric shape")
        found = replace(_components(study), outliers=outliers, symmetry=symmetry)
        if formula:
            anova = procrustes_anova(study.sample, formula, study.table, ss_type=ss_type, **shuffling)
            groups, means = _compared(anova, groups, study, shuffling)
            found = replace(found, anova=anova, pairwise=means)
            study.methods.append(
                f"The model {formula} was fitted in the tangent plane at the Procrustes mean."
            )
        if formula or symmetry:
            study.methods.append(f"Tests used {n_resamples} permutations from seed {seed}.")

        if out is not None:
            links = edges if len(edges) else [link for curve in curves for link in neighbours(curve)]
            kept = study.renumbered("--edges", [link for link in links if set(link) <= set(study.kept)])
            look = Look(kept, _labels(study, color, groups), deviations, width)
            write_report(Path(out), found, prepared, look, warned)
    return found


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """Warnings are shown as ever, and kept for the report."""
    notes, show = [], warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if issubclass(category, UserWarning | RuntimeWarning):
            notes.append(str(message))
        show(message, category, *rest, **named)

    with warnings.catch_warnings():
        warnings.showwarning = note
        yield notes


def _check_size(sample: Landmarks) -> None:
    source, (n, k, _) = sample.source or "landmarks", sample.coordinates.shape
    if n < 2 or k < 3:
        raise InputError(
            f"{source}: the analysis needs at least 2 specimens and 3 landmarks, not {n} and {k}"
        )
    for index in np.flatnonzero(~np.ptp(sample.coordinates, axis=1).any(axis=1))[:1]:
        raise InputError(
            f"{source}: specimen {quote(sample.names[index])} has all its landmarks at one point"
        )


def _components(study: Preparation) -> ShapeAnalysis:
    sample, source = study.sample, study.sample.source or "landmarks"
    n, k, m = sample.coordinates.shape
    fit = generalized_procrustes(sample.coordinates)
    if fit.distances.max() < 1e-12:
        raise InputError(f"{source}: all specimens have the same shape")
    if mirrored := [sample.names[index] for index in mirrored_specimens(fit.aligned)]:
        message = f"{len(mirrored)} of {n} specimens fit better when mirrored, which distorts the components"
        warnings.warn(f"{source}: {message}", stacklevel=3)
    model = make_pipeline(TangentSpace(), PCA(min(n - 1, KendallShapeSpace(k, m).dim), svd_solver="full"))
    scores = model.fit_transform(fit.aligned)
    study.methods.append(
        "Shapes were superimposed by generalized Procrustes analysis. The principal components are those of "
        "the log map at the Fréchet mean."
    )
    numbers = [index + 1 for index in study.kept]
    return ShapeAnalysis(sample, numbers, fit, model, scores, mirrored, methods=study.methods)


def _compared(
    anova: ProcrustesAnova, groups: str | None, study: Preparation, shuffling: dict[str, Any]
) -> tuple[str | None, Pairwise | None]:
    """The groups and their comparison. Unless the user named them, a failure does not end the study."""
    if groups:
        return groups, pairwise(anova, groups, **shuffling)
    variables = anova._model.design.variables
    if crossed := ":".join(name for name in variables if variables[name].is_factor):
        with suppress(InputError):
            if len(read_groups(crossed, study.sample, study.table)[0]) <= MAX_GROUPS:
                return crossed, pairwise(anova, crossed, **shuffling)
        warnings.warn("no groups were compared; name the factors to compare with --groups", stacklevel=3)
    return None, None


def _labels(study: Preparation, color: str | None, groups: str | None) -> list[str] | None:
    """Each specimen's group in the figures."""
    if color is not None:
        columns = {column_key(key): values for key, values in study.sample.attributes.items()}
        if column_key(color) not in columns:
            known = ", ".join(map(quote, study.sample.attributes)) or "none"
            raise InputError(f"no column {quote(color)} to colour by; the specimens have {known}")
        return columns[column_key(color)]
    if groups:
        names, codes = read_groups(groups, study.sample, study.table)
        return [names[code] for code in codes] if len(names) <= MAX_GROUPS else None
    return None
