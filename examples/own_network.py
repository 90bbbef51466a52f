"""Train a network of your own with `fit`, and set it beside E2E-GNet in a `Sweep`, on synthetic exercises."""

from torch import nn

from geo_skeleton import datasets
from geo_skeleton.nn import LogMap, PreShapeProjection
from geo_skeleton.recognition import Classifier, Sweep, default_recipe, fit, paired_test


class TangentMLP(nn.Sequential):
    """Raw joints (N, T, k, 3) to logits. The first three arguments come from the recipe and the data."""

    def __init__(self, num_frames, num_joints, num_classes, hidden=64):
        super().__init__(
            PreShapeProjection(num_joints),
            LogMap(num_joints, space="invariant"),
            nn.Flatten(),
            nn.Linear(num_frames * num_joints * 3, hidden),
            nn.ReLU(),
            nn.Linear(hidden, num_classes),
        )


data = datasets.synthetic_exercises(subjects=5, repetitions=2)
splits = datasets.splits(data)
mine = default_recipe(data, TangentMLP, num_frames=16, epochs=10, hidden=32)

fit(data, mine, splits[0], checkpoint="mine.safetensors")
classifier = Classifier.load("mine.safetensors", model=TangentMLP)  # a checkpoint holds no code
print("A test recording is:", *classifier.predict([data.sequences[splits[0].test[0]]]))

recipes = {"mine": mine, "E2E-GNet": default_recipe(data, num_frames=16, epochs=10, standardize=True)}
outcomes = Sweep(data, splits).run(recipes, seeds=range(2))
for name, outcome in outcomes.items():
    print(f"{name}: {outcome.accuracy.mean:.0%} on unseen subjects")
gap = paired_test(*outcomes.values())["subjects"]
print(f"Difference over subjects: {100 * gap.mean:.1f} ± {100 * gap.margin:.1f} points")
