"""The figures of a comparison. They are made without pyplot, so they need no display and leave no state."""

import numpy as np
from matplotlib.figure import Figure

from ._results import LADDER, LOG_MAP, Comparison

_COLOURS = {"log": "#555555", "DML": "#0072B2", "pole": "#D55E00"}
_MEASURES = {
    "to_reference": ("Distance to the reference", "error (%)", 100),
    "consecutive": ("Consecutive frames", "error (%)", 100),
    "all_pairs": ("All pairs of frames", "error (%)", 100),
    "pose_exp": ("Poses rebuilt by exp", "error (milliradians)", 1000),
}


def figures(result: Comparison) -> dict[str, Figure]:
    made = {"errors": _errors(result), "distances": _distances(result), "ladder": _ladder(result)}
    for figure in made.values():
        figure.suptitle(result.title, parse_math=False)
    return made


def _colour(method: str) -> str:
    return _COLOURS[method.split()[0]]


def _errors(result: Comparison) -> Figure:
    figure = Figure((12, 5.4))
    margins = {"left": 0.2, "right": 0.985, "top": 0.87, "bottom": 0.09, "wspace": 0.08, "hspace": 0.12}
    grid = figure.subplots(len(result.scores), len(_MEASURES), sharex="col", sharey=True, gridspec_kw=margins)
    for row, (space, methods) in zip(grid, result.scores.items(), strict=True):
        row[0].set_ylabel(space, fontweight="bold")
        for axes, (measure, (_, _, factor)) in zip(row, _MEASURES.items(), strict=True):
            values = [factor * getattr(scores, measure) for scores in methods.values()]
            bars = axes.barh(list(methods), values, color=list(map(_colour, methods)))
            axes.bar_label(
                bars, ["exact" if value < 1e-8 else f"{value:.3g}" for value in values], padding=3, size=9
            )
            axes.margins(x=0.22)
            axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].invert_yaxis()
    for column, (title, unit, _) in zip(grid.T, _MEASURES.values(), strict=True):
        column[0].set_title(title, size=11)
        column[-1].set_xlabel(unit)
    return figure


def _distances(result: Comparison) -> Figure:
    figure = Figure((10, 4.2))
    margins = {"left": 0.08, "right": 0.985, "top": 0.84, "bottom": 0.12, "wspace": 0.06}
    grid = figure.subplots(1, len(result.pairs), sharey=True, gridspec_kw=margins)
    for axes, (space, methods) in zip(grid, result.pairs.items(), strict=True):
        for method in (LADDER, "DML global-homogeneous", LOG_MAP):
            true, flat = methods[method][:, methods[method][0] > 1e-6]
            axes.plot(
                true, 100 * (flat / true - 1), ".", ms=3, alpha=0.5, color=_colour(method), label=method
            )
        axes.set(title=space, xlabel="geodesic distance between two frames (radians)")
    grid[0].set_ylabel("stretch of the flat distance (%)")
    grid[-1].legend(markerscale=3, loc="upper right")
    return figure


def _ladder(result: Comparison) -> Figure:
    figure = Figure((6.4, 4.2))
    axes = figure.subplots(gridspec_kw={"left": 0.14, "right": 0.97, "bottom": 0.12})
    for space, errors in result.ladder_errors.items():
        axes.plot(list(errors), np.maximum(list(errors.values()), 1e-17), "o-", label=space)
    rungs = np.array(list(errors))
    axes.plot(rungs, 4 * max(errors[1], 1e-17) / rungs**2, "k:", label="slope of 1/n²")
    axes.set(xscale="log", yscale="log", xlabel="rungs n", ylabel="relative error against exact transport")
    axes.set_xticks(rungs, list(map(str, rungs)))
    axes.minorticks_off()
    axes.legend(loc="center right")
    return figure
