"""The adapter of the trajectory classifier, which is a scikit-learn estimator."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...datasets import MotionSet
from ...errors import InputError
from ._adapter import Adapter, Run
from ._recipe import Examples, Recipe, Task

_DEFAULT = Recipe("trajectory", num_frames=32)


class TrajectoryAdapter(Adapter):
    """``recipe.options`` and ``recipe.num_frames`` are the estimator's arguments. No other field applies."""

    random = False

    def recipe(self, data: MotionSet) -> Recipe:
        return _DEFAULT

    def idle(self, recipe: Recipe) -> set[str]:
        return recipe.as_dict().keys() - {"model", "options", "num_frames"}

    def build(self, recipe: Recipe, task: Task) -> Any:
        from ...learning import TrajectoryClassifier

        for name in sorted(self.idle(recipe)):
            if getattr(recipe, name) != getattr(_DEFAULT, name):
                raise InputError(f"{name} is a setting of the networks, and has no effect on {recipe.model}")
        return TrajectoryClassifier(recipe.num_frames, **recipe.options)

    def identity(self, recipe: Recipe, task: Task) -> dict[str, Any]:
        # A stored run that names num_frames among the fields was trained without it.
        frames = {} if recipe.num_frames == _DEFAULT.num_frames else {"num_frames": recipe.num_frames}
        return Recipe(recipe.model, {**recipe.options, **frames}).as_dict()

    def train(self, run: Run, examples: Examples, device: torch.device, progress: bool) -> Iterator[None]:
        if run.model is None:
            inputs, labels, subjects, rows = examples
            run.model = self.new(run.recipe, run.task).set_params(progress=progress)
            run.model.fit([inputs[row] for row in rows], labels[rows], groups=subjects[rows])
            yield

    def scores(self, run: Run, items: Sequence[np.ndarray]) -> np.ndarray:
        chances = np.zeros((len(items), len(run.task.class_names)))
        chances[:, run.model.classes_] = run.model.predict_proba(items)
        return np.log(chances.clip(np.finfo(np.float32).tiny))

    def export(self, run: Run) -> tuple[Mapping[str, Any], dict[str, Any]]:
        arrays, metadata = run.model.export_state()
        return arrays, {"estimator": metadata}

    def restore(self, run: Run, arrays: dict[str, Tensor], header: Mapping[str, Any], device: Any) -> None:
        from ...learning import TrajectoryClassifier

        plain = {name: value.numpy() for name, value in arrays.items()}
        run.model = TrajectoryClassifier.from_state(plain, header["estimator"])
        # Format 1 recorded fields that had no effect.
        run.recipe = Recipe(run.recipe.model, run.recipe.options, run.model.num_frames)
