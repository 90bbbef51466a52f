"""The figures of a comparison. They are made without pyplot, so they need no display and leave no state."""

import numpy as np
from matplotlib.figure import Figure

_COLOURS = {"log": "#555555", "DML": "#0072B2", "pol": "#D55E00"}
_MEASURES = {
    "to_reference": ("Distance to the reference", "error (%)", 100),
    "consecutive": ("Consecutive frames", "error (%)", 100),
    "all_pairs": ("All pairs of frames", "error (%)", 100),
    "all_pairs_median": ("All pairs, median sequence", "error (%)", 100),
    "pose_exp": ("Poses rebuilt by exp", "error (milliradians)", 1000),
}


def figures(title: str, scores: dict, pairs: dict, ladder_errors: dict) -> dict[str, Figure]:
    made = {"errors": _errors(scores), "distances": _distances(pairs), "ladder": _ladder(ladder_errors)}
    for figure in made.values():
        figure.suptitle(title, parse_math=False)
    return made


def _errors(scores: dict) -> Figure:
    figure = Figure((13.5, 5.4))
    margins = {"left": 0.19, "right": 0.985, "top": 0.87, "bottom": 0.09, "wspace": 0.14, "hspace": 0.12}
    grid = figure.subplots(len(scores), len(_MEASURES), sharex="col", sharey=True, gridspec_kw=margins)
    for row, (space, methods) in zip(grid, scores.items(), strict=True):
        row[0].set_ylabel(space, fontweight="bold", labelpad=10)
        for axes, (measure, (_, _, factor)) in zip(row, _MEASURES.items(), strict=True):
            values = [factor * getattr(each, measure) for each in methods.values()]
            bars = axes.barh(list(methods), values, color=[_COLOURS[name[:3]] for name in methods])
            axes.bar_label(
                bars, ["exact" if value < 1e-8 else f"{value:.3g}" for value in values], padding=3, size=9
            )
            axes.margins(x=0.28)
            axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].invert_yaxis()
    for column, (title, unit, _) in zip(grid.T, _MEASURES.values(), strict=True):
        column[0].set_title(title, size=10.5)
        column[-1].set_xlabel(unit)
    return figure


def _distances(pairs: dict) -> Figure:
    figure, shown = Figure((11, 6)), ("log map", "DML global-homogeneous", "pole ladder")
    margins = {"left": 0.1, "right": 0.985, "top": 0.88, "bottom": 0.1, "wspace": 0.06, "hspace": 0.1}
    grid = figure.subplots(len(pairs), len(shown), sharex=True, sharey=True, gridspec_kw=margins)
    grid[0, 0].set_yscale("symlog", linthresh=0.1)
    grid[0, 0].yaxis.set_major_formatter("{x:g}")
    for row, (space, methods) in zip(grid, pairs.items(), strict=True):
        row[0].set_ylabel(f"{space}\nstretch of the flat distance (%)")
        for axes, method in zip(row, shown, strict=True):
            true, flat = methods[method][:, methods[method][0] > 1e-6]
            axes.plot(true, 100 * (flat / true - 1), ".", ms=3, alpha=0.4, color=_COLOURS[method[:3]])
    for axes, method in zip(grid[0], shown, strict=True):
        axes.set_title(method, size=10.5)
    figure.supxlabel("geodesic distance between two frames (radians)", size=10)
    return figure


def _ladder(ladder_errors: dict) -> Figure:
    figure = Figure((6.4, 4.2))
    axes = figure.subplots(gridspec_kw={"left": 0.14, "right": 0.97, "bottom": 0.12})
    for space, errors in ladder_errors.items():
        axes.plot(list(errors), np.maximum(list(errors.values()), 1e-17), "o-", label=space)
    rungs = np.array(list(errors))
    axes.plot(rungs, 4 * max(errors[1], 1e-17) / rungs**2, "k:", label="slope of 1/n²")
    axes.set(xscale="log", yscale="log", xlabel="rungs n", ylabel="relative error against exact transport")
    axes.set_xticks(rungs, list(map(str, rungs)))
    axes.minorticks_off()
    axes.legend(loc="center right")
    return figure
