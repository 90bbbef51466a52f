"""A trained model with all that it needs to label a recording, and its checkpoint file."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..datasets import Skeleton, has_shape
from ..errors import InputError
from ..io import atomic_write
from .recipe import TRAJECTORY, Recipe, Task, architecture

_KEY, _VERSION = "geo-skeleton-checkpoint", 1
_BATCH = 64


def build_model(recipe: Recipe, task: Task) -> Any:
    """A new network, or a new scikit-learn estimator."""
    try:
        if recipe.model != TRAJECTORY:
            return architecture(recipe.model).build(recipe, task)
        from ..learning import TrajectoryClassifier

        return TrajectoryClassifier(**recipe.options)
    except TypeError as error:
        raise InputError(f"{recipe.model} cannot take the settings {dict(recipe.options)}: {error}") from None


@dataclass
class Classifier:
    """What `fit` returns, and what a checkpoint holds."""

    recipe: Recipe
    task: Task
    #: A torch module, or a ``TrajectoryClassifier``.
    model: Any
    #: The mean training loss of each finished epoch.
    losses: list[float] = field(default_factory=list)
    #: The seed, and which data and split it was trained on.
    origin: dict[str, Any] = field(default_factory=dict)
    #: The state of each optimizer by parameter number, to resume from.
    optimizer_states: list[dict[int, dict[str, Any]]] = field(default_factory=list)

    def logits(self, sequences: Iterable[ArrayLike]) -> np.ndarray:
        """Class scores ``(n, classes)`` for raw ``(T, k, m)`` or ``(T, M, k, m)`` sequences of any length."""
        items = [self._conform(np.asarray(sequence)) for sequence in sequences]
        if self.recipe.model != TRAJECTORY:
            items = [architecture(self.recipe.model).item(item, self.recipe) for item in items]
        return self.logits_of(items, range(len(items)))

    def predict(self, sequences: Iterable[ArrayLike]) -> list[str]:
        """The name of the likeliest class of each sequence."""
        return [self.task.class_names[label] for label in self.logits(sequences).argmax(1)]

    @torch.no_grad()
    def logits_of(self, inputs: Any, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Class scores for these rows of the result of `prepare_inputs`."""
        scores = np.full(
            (len(rows), len(self.task.class_names)), np.log(np.finfo(np.float32).tiny), np.float32
        )
        for start in range(0, len(rows), _BATCH):
            items, part = (
                [inputs[row] for row in rows[start : start + _BATCH]],
                scores[start : start + _BATCH],
            )
            if self.recipe.model == TRAJECTORY:
                chances = self.model.predict_proba(items).clip(np.finfo(np.float32).tiny)
                part[:, self.model.classes_] = np.log(chances)
            else:
                batch = architecture(self.recipe.model).batch(items, self.recipe, None)
                part[:] = self.model.eval()(batch.to(next(self.model.parameters()).device)).cpu().numpy()
        return scores

    def _conform(self, sequence: np.ndarray) -> np.ndarray:
        bodies, frame = self.task.num_bodies, (self.task.num_joints, self.task.ambient_dim)
        found = sequence.shape
        if sequence.ndim not in (3, 4) or found[-2:] != frame:
            raise InputError(f"the model takes frames of shape {frame}, but the sequence has shape {found}")
        sequence = sequence if sequence.ndim == 4 else sequence[:, None]
        present = np.asarray(has_shape(sequence).any(0))
        if not present.any():
            raise InputError("no frame holds a skeleton")
        if present[bodies:].any():
            raise InputError(f"the sequence has {found[1]} bodies, but the model takes {bodies}")
        sequence = sequence[:, :bodies]
        return np.pad(sequence, ((0, 0), (0, bodies - sequence.shape[1]), (0, 0), (0, 0)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, atomically. Everything but the arrays is JSON in its header."""
        header = {"version": _VERSION, "recipe": asdict(self.recipe), "task": asdict(self.task)}
        header |= {"losses": self.losses, "origin": self.origin}
        if self.recipe.model == TRAJECTORY:
            arrays, header["estimator"] = self.model.export_state()
        else:
            arrays = self.model.state_dict()
        named = {f"model/{name}": value for name, value in arrays.items()}
        for which, states in enumerate(self.optimizer_states):
            for number, state in states.items():
                named |= {f"optimizer/{which}/{number}/{name}": value for name, value in state.items()}
        header["counters"] = {name: named.pop(name) for name in list(named) if type(named[name]) is int}
        tensors = {name: torch.as_tensor(value).detach().cpu().contiguous() for name, value in named.items()}
        with atomic_write(path) as scratch:
            scratch.write_bytes(safetensors.torch.save(tensors, {_KEY: json.dumps(header)}))

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: str | torch.device = "cpu") -> "Classifier":
        """Read a checkpoint. Nothing in it is unpickled or run."""
        if not os.path.isfile(path):
            raise InputError(f"{path}: no such checkpoint file")
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads((file.metadata() or {})[_KEY])
                if header["version"] != _VERSION:
                    raise InputError(f"it has format {header['version']}, and this release reads {_VERSION}")
                names = file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
            classifier = cls._restore(header, tensors)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path}: not a usable geo-skeleton checkpoint ({cause})") from None
        if classifier.recipe.model != TRAJECTORY:
            classifier.model.to(device)
        return classifier

    @classmethod
    def _restore(cls, header: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> "Classifier":
        skeleton = header["task"]["skeleton"]
        task = Task(**header["task"] | {"skeleton": skeleton and Skeleton(**skeleton)})
        recipe = Recipe(**header["recipe"])
        weights: dict[str, Tensor] = {}
        states: dict[str, dict[int, dict[str, Any]]] = {}
        for key, value in {**tensors, **header["counters"]}.items():
            part, _, name = key.partition("/")
            if part == "model":
                weights[name] = value
            else:
                which, number, name = name.split("/")
                states.setdefault(which, {}).setdefault(int(number), {})[name] = value
        model: Any
        if recipe.model == TRAJECTORY:
            from ..learning import TrajectoryClassifier

            arrays = {name: value.numpy() for name, value in weights.items()}
            model = TrajectoryClassifier.from_state(arrays, header["estimator"])
        else:
            with torch.random.fork_rng([]):
                model = build_model(recipe, task).eval()
            model.load_state_dict(weights)
        return cls(
            recipe, task, model, header["losses"], header["origin"], [states[k] for k in sorted(states)]
        )
