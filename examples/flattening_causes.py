"""Test each explanation of docs/compare.md by removing its cause, in shape space.

Give a data set's path; by default, a few synthetic exercises.
"""

import sys

import numpy as np
import torch

import geo_skeleton as gk
from geo_skeleton import datasets, statistics
from geo_skeleton.comparison import compare

#: Radians between two recorded frames: more than the whole size of most motions.
JUMP = 0.3
ROWS = (
    "log map",
    "log map at the mean",
    "DML global-homogeneous",
    "pole ladder",
    "pole ladder along the curve",
)


def show(title, result, rows=ROWS):
    print(f"\n{title}: error of all pairs (%), pooled and median")
    for row in rows:
        scores = result.scores["shape space"][row]
        print(f"  {row:36}{100 * scores.all_pairs:8.3g}{100 * scores.all_pairs_median:8.3g}")


def exact_along_the_curve(space, curves, base):
    return statistics.unroll(space, curves, along_curve=True)


def alpha_for_each_motion(space, curves, base):
    """DML's closed form, fitted on the very motion that it scales."""
    logs = space.logmap(base, curves)
    flat, true = torch.cdist(logs.flatten(2), logs.flatten(2)), space.cdist(curves, curves)
    return logs * ((flat * true).sum((1, 2)) / flat.square().sum((1, 2))).view(-1, 1, 1, 1)


data = datasets.load(sys.argv[1]) if len(sys.argv) > 1 else datasets.synthetic_exercises(2, 1)
methods = {
    "exact transport along the curve": exact_along_the_curve,
    "an alpha for each motion": alpha_for_each_motion,
}
recorded = compare(data, methods=methods)
show("As recorded", recorded, (*ROWS, "exact transport", *methods))
print("\nThe order of the error in the size of the motion, at the two smallest sizes")
for row in ("DML global-homogeneous", "an alpha for each motion"):
    sizes, errors = np.log(list(recorded.by_size["shape space"][row].items())[:2]).T
    print(f"  {row:36}{np.diff(errors)[0] / np.diff(sizes)[0]:8.2f}")
show("Every base point at the mean", compare(data, reference="mean"))

curves = [torch.from_numpy(sequence[:, 0]).double() for sequence in data.sequences]
space = gk.KendallShapeSpace(*curves[0].shape[1:])
longest = np.array([space.dist(curve[:-1], curve[1:]).nan_to_num().max() for curve in curves])
jumpy = longest > JUMP
print(
    f"\n{jumpy.sum()} of {len(data)} sequences jump by more than {JUMP} radians from one frame to the next."
)
print("The longest step of each of the sequences that hold most of the ladder's error:")
for name, _ in recorded.spread["shape space"]["pole ladder"].worst:
    print(f"  {name:36}{longest[list(data.names).index(name)]:8.2f}")

if jumpy.any():
    show("Without the sequences that jump", compare(data.subset(~jumpy)))
    # They are large too, so the control leaves out as many of the largest among the others.
    largest = np.argsort(np.where(jumpy, 0, recorded.sizes["shape space"]))[-jumpy.sum() :]
    show("Without as many large ones", compare(data.subset(np.setdiff1d(range(len(data)), largest))))
