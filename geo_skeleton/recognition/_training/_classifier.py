"""A trained model with all that it needs to label a recording."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import safetensors
import torch
from numpy.typing import ArrayLike

from ..._layout import check_many
from ...datasets import Skeleton, has_shape
from ...errors import InputError
from . import _checkpoint
from ._adapter import Adapter, Run
from ._models import Model, adapter
from ._ranks import checked_device
from ._recipe import Recipe, Task

_BATCH = 64


class _OtherModel(InputError):
    """The checkpoint is sound, but its class was not given."""


def _own(path: object, name: str, model: Model | None) -> Adapter:
    if model is None or isinstance(model, str) or getattr(model, "__name__", name) != name:
        raise _OtherModel(f"{path} holds your own {name}: give model={name}, or --model MODULE:{name}")
    return adapter(model)


class Classifier(Run):
    """What `fit` returns, and what a checkpoint holds: ``model``, ``recipe``, ``task`` and ``losses``."""

    def logits(self, sequences: Iterable[ArrayLike]) -> np.ndarray:
        """Class scores ``(n, classes)`` for raw ``(T, k, m)`` or ``(T, M, k, m)`` sequences of any length."""
        check_many(sequences)
        kind = adapter(self.recipe)
        items = [kind.item(self._conform(np.asarray(sequence)), self.recipe) for sequence in sequences]
        return self.logits_of(items, range(len(items)))

    def predict(self, sequences: Iterable[ArrayLike]) -> list[str]:
        """The name of the likeliest class of each sequence."""
        return [self.task.class_names[label] for label in self.logits(sequences).argmax(1)]

    def logits_of(self, inputs: Any, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Class scores for these rows of the result of `prepare_inputs`."""
        scores = np.empty((len(rows), len(self.task.class_names)), np.float32)
        for start in range(0, len(rows), _BATCH):
            items = [inputs[row] for row in rows[start : start + _BATCH]]
            scores[start : start + _BATCH] = adapter(self.recipe).scores(self, items)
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
        """Write a safetensors file, atomically. It replaces no file but a checkpoint."""
        weights, header = adapter(self.recipe).export(self)
        header |= {"recipe": self.recipe.as_dict(), "task": asdict(self.task)}
        arrays = {f"model/{name}": value for name, value in weights.items()}
        for which, states in enumerate(self.optimizer_states):
            for number, state in states.items():
                arrays |= {f"optimizer/{which}/{number}/{name}": value for name, value in state.items()}
        _checkpoint.write(path, header | {"losses": self.losses, "origin": self.origin}, arrays)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], device: str | torch.device = "cpu", *, model: Model | None = None
    ) -> "Classifier":
        """Read a checkpoint. Nothing in it is unpickled, imported or run, and a damaged one is refused.

        Args:
            path: The file.
            device: Where the network goes.
            model: For a network of your own, its class or `Architecture`.
        """
        if not os.path.isfile(path):
            raise InputError(f"{path}: no such checkpoint file")
        device = checked_device(device)
        try:
            header, arrays = _checkpoint.read(path)
            recipe, skeleton = Recipe(**header["recipe"]), header["task"]["skeleton"]
            if recipe.model.startswith("own "):
                recipe = replace(recipe, architecture=_own(path, recipe.model.removeprefix("own "), model))
            task = Task(**header["task"] | {"skeleton": skeleton and Skeleton(**skeleton)})
            if header["version"] == 1:  # it was trained on tables read as plain coordinates
                task = replace(task, reading={"columns": ",".join("xyz"[: task.ambient_dim]), **task.reading})
            weights: dict[str, Any] = {}
            states: dict[str, dict[int, dict[str, Any]]] = {}
            for key, value in arrays.items():
                part, _, name = key.partition("/")
                if part == "model":
                    weights[name] = value
                else:
                    which, number, name = name.split("/")
                    states.setdefault(which, {}).setdefault(int(number), {})[name] = value
            self = cls(
                recipe, task, None, header["losses"], header["origin"], [states[k] for k in sorted(states)]
            )
            adapter(recipe).restore(self, weights, header, device)
        except _OtherModel:
            raise
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path}: not a usable geo-skeleton checkpoint ({cause})") from None
        return self
