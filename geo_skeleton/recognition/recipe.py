"""What to train, on what, and the hooks by which a network joins the one training loop."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..datasets import MotionSet, Skeleton
from ..errors import InputError

#: Model names, each with the module of this package and the attribute that holds its `Architecture`.
MODELS = {
    "e2e-gnet": ("e2e_gnet", "ARCHITECTURE"),
    "ctr-gcn": ("gcn_recipe", "CTR_GCN"),
    "gcn": ("gcn_recipe", "BASELINE"),
}
#: The one model that is a scikit-learn estimator and not a network.
TRAJECTORY = "trajectory"


@dataclass(frozen=True)
class Recipe:
    """A model, its keyword arguments and how it is trained. Every value can be written as JSON."""

    model: str = "e2e-gnet"
    options: Mapping[str, Any] = field(default_factory=dict)
    num_frames: int = 150
    epochs: int = 40
    #: Sequences in a step, over all ranks together.
    batch_size: int = 16
    drop_last: bool = False
    #: "adam", or "sgd" with Nesterov momentum. Manifold parameters get geoopt's version of it.
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    momentum: float = 0.9
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    #: The rate rises in equal steps over these first epochs.
    warmup_epochs: int = 0
    #: The rate falls tenfold once each of these numbers of epochs is done.
    decay_epochs: Sequence[int] = ()
    #: Let the rate fall along half a cosine.
    cosine: bool = False
    #: Largest random turn of a training sample about each axis, in radians.
    rotation: float = 0.0

    def __post_init__(self) -> None:
        for name, least in ("num_frames", 2), ("epochs", 1), ("batch_size", 1), ("warmup_epochs", 0):
            self._require(name, (int,), f"a whole number from {least}", least)
        for name in "learning_rate", "momentum", "weight_decay", "label_smoothing", "rotation":
            self._require(name, (int, float), "a number that is not negative", 0)
            object.__setattr__(self, name, float(getattr(self, name)))
        for name in "drop_last", "cosine":
            self._require(name, (bool,), "true or false", 0)
        if self.label_smoothing >= 1:
            raise InputError(f"label_smoothing must be below 1, not {self.label_smoothing}")
        if self.optimizer not in ("adam", "sgd"):
            raise InputError(f"optimizer must be adam or sgd, not {self.optimizer!r}")
        steps = self.decay_epochs if isinstance(self.decay_epochs, list | tuple) else [self.decay_epochs]
        if not all(isinstance(step, int) for step in steps):
            raise InputError(f"decay_epochs must be whole numbers, not {self.decay_epochs!r}")
        object.__setattr__(self, "decay_epochs", tuple(steps))

    def _require(self, name: str, kinds: tuple[type, ...], what: str, least: int) -> None:
        value = getattr(self, name)
        if type(value) not in kinds or not least <= value < math.inf:
            raise InputError(f"{name} must be {what}, not {value!r}")

    def with_settings(self, **settings: Any) -> "Recipe":
        """A copy with these changes. A name that is not a field is an option of the model."""
        own = {item.name: settings.pop(item.name) for item in fields(self) if item.name in settings}
        return replace(self, **{"options": {**self.options, **settings}, **own})

    def rate(self, epoch: int) -> float:
        """The learning rate of an epoch, counted from 0."""
        rate = self.learning_rate * 0.1 ** sum(epoch >= done for done in self.decay_epochs)
        if epoch < self.warmup_epochs:
            rate *= (epoch + 1) / self.warmup_epochs
        return rate * (1 + math.cos(math.pi * epoch / self.epochs)) / 2 if self.cosine else rate


@dataclass(frozen=True)
class Task:
    """What a model must know of its data. A checkpoint keeps it."""

    num_bodies: int
    num_joints: int
    ambient_dim: int
    class_names: Sequence[str]
    skeleton: Skeleton | None = None
    #: Keywords for ``datasets.read_recording``.
    reading: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: MotionSet) -> "Task":
        if len(data.class_names) < 2:
            raise InputError(f"{data.name} has no labels, or one class: training needs at least two")
        bodies, joints, dim = data.sequences[0].shape[1:]
        return cls(bodies, joints, dim, tuple(data.class_names), data.skeleton, data.reading)


class Architecture:
    """The hooks of one kind of network. Name an instance in `MODELS` to train it by the commands."""

    def recipe(self, data: MotionSet) -> Recipe:
        """The default recipe for this data set."""
        raise NotImplementedError

    def build(self, recipe: Recipe, task: Task) -> nn.Module:
        """A new network, from ``recipe.options``, that maps a batch to logits."""
        raise NotImplementedError

    def inputs(self, data: MotionSet, recipe: Recipe) -> Any:
        """Work done once for a data set: anything that gives an `item` for an index."""
        return data.sequences

    def item(self, sequence: np.ndarray, recipe: Recipe) -> np.ndarray:
        """What `inputs` would hold for one raw ``(T, M, k, m)`` sequence."""
        return sequence

    def batch(self, items: Sequence[np.ndarray], recipe: Recipe, generator: torch.Generator | None) -> Tensor:
        """The network's input, from a list of items.

        ``generator`` drives the augmentation in training, and is None otherwise.
        """
        raise NotImplementedError

    def initialise(self, network: nn.Module, batch: Tensor) -> None:
        """Set whatever depends on the data, from a batch of training sequences, before the first step."""


def architecture(model: str) -> Architecture:
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}: choose from {', '.join([*MODELS, TRAJECTORY])}")
    module, name = MODELS[model]
    return getattr(import_module(f".{module}", __package__), name)


def default_recipe(data: MotionSet, model: str = "e2e-gnet", **settings: Any) -> Recipe:
    """The model's recipe for this data set, changed by ``settings`` as in `Recipe.with_settings`."""
    recipe = Recipe(TRAJECTORY) if model == TRAJECTORY else architecture(model).recipe(data)
    return recipe.with_settings(**settings)
