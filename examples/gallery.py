"""Every kind of picture, from synthetic exercises. Writes gallery.png and exercise.gif."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from geo_skeleton import KendallShapeSpace, datasets, plot
from geo_skeleton.learning import TangentSpace
from geo_skeleton.statistics import warping_path

data = datasets.synthetic_exercises(subjects=6, repetitions=1)
body = data.skeleton
motions = [sequence[:, 0] for sequence in data.sequences]
poses = np.stack([motion[len(motion) // 2] for motion in motions])
model = make_pipeline(TangentSpace(), PCA(5)).fit(poses)
first, second = (motions[index] for index in np.flatnonzero(data.labels == 0)[:2])

figure, axes = plt.subplot_mosaic(
    [["shape", "overlay", "modes"], ["scores", "warping_path", "modes"], ["geodesic"] * 3],
    per_subplot_kw={"shape": {"projection": "3d"}},
    figsize=(12, 10),
    layout="constrained",
)
plot.shape(poses[0], body, ax=axes["shape"])
plot.overlay(poses[data.labels == 0], body, ax=axes["overlay"])
plot.modes(model, body, ax=axes["modes"])
plot.scores(model.transform(poses), [data.class_names[label] for label in data.labels], ax=axes["scores"])
plot.warping_path(warping_path(KendallShapeSpace(body.num_joints, 3), first, second), ax=axes["warping_path"])
plot.geodesic(first[0], poses[0], body, steps=9, ax=axes["geodesic"])
for name, ax in axes.items():
    ax.set_title(f"plot.{name}", loc="left")
figure.savefig("gallery.png", dpi=80)
plot.save_gif(first, "exercise.gif", body)
