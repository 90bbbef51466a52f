"""Growth curves of rats' skulls, drawn in rat_growth.png: 8 landmarks of 18 rats, each at 8 ages.

The data are `rats` of Dryden's R package `shapes`. They are read from landmarks/rats.npz in the folder
that GEO_SKELETON_DATA names. Without that, the script runs on synthetic skulls and says so.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch

import geo_skeleton as gk
from geo_skeleton import statistics

path = Path(os.environ.get("GEO_SKELETON_DATA", ".")) / "landmarks" / "rats.npz"
if path.exists():
    rats = np.load(path)
    skulls, rat, days = rats["rats.x"].transpose(2, 0, 1), rats["rats.no"], rats["rats.time"]
else:
    print("The rats are absent, so these skulls are synthetic.")
    rng, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 8, endpoint=False)
    rat, days = np.repeat(np.arange(18), 8), np.tile([7, 14, 21, 30, 40, 60, 90, 150], 18)
    outline = np.stack([np.cos(turn), np.sin(turn)], 1) + 0.02 * rng.normal(size=(18, 8, 2))[rat]
    skulls = (
        300 * (outline + 0.01 * rng.normal(size=(144, 8, 2))) * days[:, None, None] ** np.array([0.2, 0.1])
    )

age, grid = np.log(days), np.geomspace(days.min(), days.max(), 50)
shapes, forms = gk.KendallShapeSpace(8, 2), gk.SizeAndShapeSpace(8, 2)
trend = statistics.hierarchical_regression(shapes, age, skulls, rat)
curve = statistics.smoothing_spline(shapes, age, skulls)
growth = statistics.smoothing_spline(forms, age, skulls).predict(np.log(grid))

speeds = trend.slopes.norm(dim=(1, 2)) * np.log(2)
print(f"Shape changes by {speeds.mean():.3f} ± {speeds.std():.3f} rad as a rat's age doubles.")
errors = [shapes.dist2(fit.predict(age), torch.as_tensor(skulls)).mean().sqrt() for fit in (trend, curve)]
print(f"The mean geodesic explains {trend.trend.r2:.0%} of the variance, and misses by {errors[0]:.3f} rad.")
print(f"A spline of {curve.degrees_of_freedom:.1f} degrees of freedom misses by {errors[1]:.3f} rad.")

modes = statistics.principal_geodesics(shapes, skulls)
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
left.scatter(*modes.project(skulls).T, c=age, s=12)
left.plot(*modes.project(trend.predict(np.log(grid))).T, "k--", label="mean geodesic")
left.plot(*modes.project(curve.predict(np.log(grid))).T, "k", label="spline")
left.set(
    xlabel="first principal geodesic (rad)", ylabel="second", title="Shape, coloured by age", aspect="equal"
)
left.legend()
right.plot(growth[..., 0], growth[..., 1], color="grey")
for index in (0, -1):
    right.fill(
        *growth[index].T, fill=False, color=plt.cm.viridis(float(-index)), label=f"{grid[index]:.0f} days"
    )
right.set(title="Size and shape: the landmarks' paths", aspect="equal")
right.legend()
plt.savefig("rat_growth.png")
print("Wrote rat_growth.png")
