"""Compare, average and replay synthetic motions, whatever their speed."""

import numpy as np

import geo_skeleton as gk
from geo_skeleton import datasets, statistics

data = datasets.synthetic_exercises(subjects=4, repetitions=1)
motions = [sequence[:, 0] for sequence in data.sequences]  # one body each
space = gk.KendallShapeSpace(*motions[0].shape[1:])

distances = statistics.warped_cdist(space, motions).numpy()
nearest = np.where(data.subjects[:, None] == data.subjects, np.inf, distances).argmin(1)
share = np.mean(data.labels[nearest] == data.labels)
print(f"the nearest motion by another subject is the same exercise: {share:.0%}")

squats = [motion for motion, label in zip(motions, data.labels, strict=True) if label == 0]
mean = statistics.mean_motion(space, squats, num_frames=50)
print(
    "warped distances to the mean squat:", statistics.warped_cdist(space, [mean], squats)[0].numpy().round(2)
)

copy = statistics.replay(space, squats[0], pose=squats[1][0])
print("the first subject's squat, from the second's pose:", tuple(copy.shape))
