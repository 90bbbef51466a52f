"""The figures of a comparison. They are made without pyplot, so they need no display and leave no state."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from ._methods import ALONG, AT_MEAN, DML, EXACT, LADDER, LOG_MAP, ORDERS
from ._scores import ROUNDING, Scores, Spread
from ._spaces import unit_of

_ONE_ALPHA, *_OTHER_DML = DML
_STYLES: dict[str, dict[str, Any]] = {
    LOG_MAP: {"color": "#222222", "marker": "o"},
    AT_MEAN: {"color": "#009E73", "marker": "D"},
    _ONE_ALPHA: {"color": "#0072B2", "marker": "s"},
    **{name: {"color": "#9CCBEA", "linewidth": 1, "zorder": 1.5} for name in _OTHER_DML},
    LADDER: {"color": "#D55E00", "marker": "^"},
    EXACT: {"color": "#7A3500", "marker": "o", "fillstyle": "none", "markersize": 11, "linestyle": ""},
    ALONG: {"color": "#E69F00", "marker": "v"},
}
_OWN_COLOURS = ("#CC2A9B", "#6A3DD1", "#8A8A00", "#00A5B5", "#B0003A", "#7F7F7F", "#3C6E00")
_MEASURES = {
    "all_pairs": ("All pairs of frames", "error (%)", 100),
    "all_pairs_median": ("All pairs, median sequence", "error (%)", 100),
    "to_reference": ("Distance to the base point", "error (%)", 100),
    "consecutive": ("Consecutive frames", "error (%)", 100),
    "pose_exp": ("Poses rebuilt by exp", "error ({unit} / 1000)", 1000),
}
#: The recorded motions are sorted by size into at most this many groups, of at least this many.
_GROUPS, _GROUP = 8, 5


def _styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    own = ({"color": colour, "marker": marker} for colour, marker in zip(cycle(_OWN_COLOURS), cycle("*PX")))
    return {method: {"markersize": 5} | (_STYLES.get(method) or next(own)) for method in methods}


def _literal(name: str) -> str:
    return name.replace("$", r"\$")


def by_size(
    rescaled: dict[str, dict[str, dict[float, float]]],
    by_sequence: dict[str, dict[str, np.ndarray]],
    sizes: dict[str, np.ndarray],
) -> Figure:
    """Each method's error against the size of the motion: of the same motions rescaled, and as recorded."""
    styles = _styles(next(iter(by_sequence.values())))
    figure = Figure((6.25 * max(2, len(sizes)), max(8, 0.55 * len(styles))))
    margins = {"left": 0.085, "right": 0.735, "top": 0.89, "bottom": 0.075, "wspace": 0.06, "hspace": 0.2}
    grid = figure.subplots(2, len(sizes), sharey="row", squeeze=False, gridspec_kw=margins)
    for (above, below), space in zip(grid.T, sizes, strict=True):
        for method, errors in rescaled[space].items():
            _curve(above, np.array(list(errors)), np.array(list(errors.values())), styles[method])
        if errors := rescaled[space].get(AT_MEAN, {}):
            _slope(above, *next(iter(errors.items())))
        moving = np.flatnonzero(np.isfinite(by_sequence[space][LOG_MAP]))
        moving = moving[np.argsort(sizes[space][moving])]
        groups = np.array_split(moving, np.clip(len(moving) // _GROUP, 1, _GROUPS))
        for method, each in by_sequence[space].items():
            middles = np.array([np.median([sizes[space][group], each[group]], 1) for group in groups])
            _curve(below, middles[:, 0], middles[:, 1], styles[method])
        above.axvspan(*np.quantile(sizes[space][moving], [0.05, 0.95]), color="0.93", zorder=0)
        above.set_title(space, fontweight="bold")
        below.set_xlabel(f"size: greatest distance from the motion's mean ({unit_of([space])})")
        for axes in (above, below):
            _log_axes(axes)
    grid[0, 0].set_ylabel("A sample, rescaled to each size\nmedian error of all pairs (%)")
    grid[1, 0].set_ylabel("All motions as recorded, grouped by size\nmedian error of all pairs (%)")

    entries = [
        (Line2D([], [], **style), _label(method, rescaled[space].get(method)))
        for method, style in styles.items()
        if method not in _OTHER_DML[1:]
    ]
    entries.append((Line2D([], [], color="0.93", linewidth=12), " sizes of 90% of the recordings"))
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (0.745, 0.5), "labelspacing": 1}
    figure.legend(
        *zip(*entries, strict=True), title=f"Slopes: {space}, smallest sizes", frameon=False, **place
    )
    return figure


def _label(method: str, errors: dict[float, float] | None) -> str:
    """Each line starts with a space, since a legend drops a label that starts with an underscore."""
    if method in _OTHER_DML:
        return " the three other DML variants"
    facts = [f"order {ORDERS[method]} in theory"] if method in ORDERS else []
    if errors and min(errors.values()) > ROUNDING:
        across, up = np.diff(np.log(list(errors.items())[:2]), axis=0)[0]
        facts.append(f"slope {up / across:z.2f}")
    return f" {_literal(method)}\n {', '.join(facts)}".rstrip()


def _curve(axes: Axes, sizes: np.ndarray, errors: np.ndarray, style: dict[str, Any]) -> None:
    axes.plot(sizes, 100 * np.where(errors > ROUNDING, errors, np.nan), **style)


def _slope(axes: Axes, size: float, error: float) -> None:
    """A line of order two, beneath the curve that starts at this point."""
    if error > ROUNDING:
        sizes, errors = size * np.array([2, 4, 8]), 40 * error * np.array([4, 16, 64])
        axes.plot(sizes, errors, "k:", linewidth=1.2)
        axes.annotate("order 2", (sizes[1], errors[1]), (4, -10), textcoords="offset points")


def _log_axes(axes: Axes) -> None:
    if not any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
        axes.plot([0.01, 1], [0.01, 1], alpha=0)  # a log axis needs a range
        axes.text(0.5, 0.5, "no error beyond rounding", ha="center", transform=axes.transAxes)
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        decades = np.ptp(np.log10(axis.get_view_interval()))
        ticks = (1,) if decades > 3 else (1, 2, 5) if decades > 1 else (1, 1.5, 2, 3, 4, 5, 7)
        axis.set(major_locator=LogLocator(subs=ticks), major_formatter="{x:g}", minor_locator=NullLocator())
    axes.grid(color="0.85", linewidth=0.6)


def errors(scores: dict[str, dict[str, Scores]], spread: dict[str, dict[str, Spread]]) -> Figure:
    """Every error as a bar, with its interval where it has one."""
    styles = _styles(next(iter(scores.values())))
    height = 1.3 + 0.3 * len(scores) * len(styles)
    figure = Figure((13.5, height))
    margins = {
        "left": 0.19,
        "right": 0.985,
        "top": 1 - 0.75 / height,
        "bottom": 0.55 / height,
        "wspace": 0.1,
        "hspace": 0.08,
    }
    grid = figure.subplots(len(scores), len(_MEASURES), sharex="col", squeeze=False, gridspec_kw=margins)
    for row, (space, methods) in zip(grid, scores.items(), strict=True):
        for axes, (measure, (_, _, factor)) in zip(row, _MEASURES.items(), strict=True):
            values = np.array([getattr(each, measure) for each in methods.values()])
            ends = np.array(
                [
                    getattr(spread[space][m], measure, None) or (v, v)
                    for m, v in zip(methods, values, strict=True)
                ]
            )
            places = np.arange(len(values))
            axes.barh(places, factor * values, color=[style["color"] for style in styles.values()])
            axes.hlines(places, *factor * ends.T, color="0.55", linewidth=1.2)
            for place, value, end in zip(places, values, ends[:, 1], strict=True):
                axes.text(
                    factor * end,
                    place,
                    f" {factor * value:.3g}" if value > ROUNDING else " exact",
                    va="center",
                    size=9,
                )
            axes.set(yticks=[], ylim=(len(values) - 0.4, -0.6), xmargin=0.28)
            axes.locator_params("x", nbins=4)
            axes.spines[["top", "right"]].set_visible(False)
        row[0].set_yticks(places, list(map(_literal, methods)))
        row[0].set_ylabel(space, fontweight="bold", labelpad=10)
    for column, (title, unit, _) in zip(grid.T, _MEASURES.values(), strict=True):
        column[0].set_title(title, size=10.5)
        column[-1].set_xlabel(unit.format(unit=unit_of(scores)))
    return figure


def distances(pairs: dict[str, dict[str, np.ndarray]]) -> Figure:
    """The stretch of sampled pairs of frames."""
    styles = _styles(method for method in next(iter(pairs.values())) if method not in (*_OTHER_DML, EXACT))
    width = 1.3 + 2.5 * len(styles)
    figure = Figure((width, 3 * max(2, len(pairs))))
    margins = {"left": 1.1 / width, "right": 0.99, "top": 0.88, "bottom": 0.1, "wspace": 0.06, "hspace": 0.1}
    grid = figure.subplots(
        len(pairs), len(styles), sharex=True, sharey=True, squeeze=False, gridspec_kw=margins
    )
    grid[0, 0].set_yscale("symlog", linthresh=0.1)
    grid[0, 0].yaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    for row, (space, methods) in zip(grid, pairs.items(), strict=True):
        row[0].set_ylabel(f"{space}\nstretch of the flat distance (%)")
        for axes, (method, style) in zip(row, styles.items(), strict=True):
            true, flat = methods[method][:, methods[method][0] > 1e-6]
            axes.plot(true, 100 * (flat / true - 1), ".", ms=3, alpha=0.4, color=style["color"])
    for axes, method in zip(grid[0], styles, strict=True):
        axes.set_title(_literal(method), size=10.5)
    figure.supxlabel(f"geodesic distance between two frames ({unit_of(pairs)})", size=10)
    return figure


def ladder(ladder_errors: dict[str, dict[int, float]]) -> Figure:
    """The ladder's error by number of rungs."""
    figure = Figure((8, 4.4))
    axes = figure.subplots(gridspec_kw={"left": 0.11, "right": 0.97, "bottom": 0.12})
    for space, by_rungs in ladder_errors.items():
        axes.plot(list(by_rungs), np.maximum(list(by_rungs.values()), 1e-17), "o-", label=space)
    rungs = np.array(list(by_rungs))
    axes.plot(rungs, 4 * max(by_rungs[1], 1e-17) / rungs**2, "k:", label="slope of 1/n²")
    axes.set(xscale="log", yscale="log", xlabel="rungs n", ylabel="relative error against exact transport")
    axes.set_xticks(rungs, list(map(str, rungs)))
    axes.minorticks_off()
    axes.legend(loc="center right")
    return figure
