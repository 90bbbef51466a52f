"""What to train, and on what."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from ...datasets import MotionSet, Skeleton
from ...errors import InputError, check_choice


def digest(*parts: Any) -> str:
    """A short name for JSON-like values and arrays."""
    text = json.dumps(parts, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Recipe:
    """A model, its keyword arguments and how it is trained. `default_recipe` makes one."""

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
    #: The `Architecture` of a model of your own. Being code, it is never stored.
    architecture: Any = field(default=None, compare=False, repr=False)
    #: The settings that are not defaults, or None for all. A resumed run takes the rest from its checkpoint.
    stated: Sequence[str] | None = field(default=None, compare=False, repr=False)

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
        check_choice("optimizer", self.optimizer, ("adam", "sgd"))
        steps = self.decay_epochs if isinstance(self.decay_epochs, list | tuple) else [self.decay_epochs]
        if not all(isinstance(step, int) for step in steps):
            raise InputError(f"decay_epochs must be whole numbers, not {self.decay_epochs!r}")
        object.__setattr__(self, "decay_epochs", tuple(steps))

    def _require(self, name: str, kinds: tuple[type, ...], what: str, least: int) -> None:
        value = getattr(self, name)
        if type(value) not in kinds or not least <= value < math.inf:
            raise InputError(f"{name} must be {what}, not {value!r}")

    def as_dict(self) -> dict[str, Any]:
        """The fields that are stored, as JSON values."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.compare}

    def with_settings(self, **settings: Any) -> "Recipe":
        """A copy with these changes. A name that is not a field is an option of the model."""
        stated = None if self.stated is None else tuple(dict.fromkeys([*self.stated, *settings]))
        own = {name: settings.pop(name) for name in self.as_dict() if name in settings}
        return replace(self, **{"options": {**self.options, **settings}, **own, "stated": stated})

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


class Examples(NamedTuple):
    """A training set as plain arrays, which are cheap to send to a worker."""

    #: What `prepare_inputs` gave, or anything else that has those items at ``rows``.
    inputs: Any
    labels: np.ndarray
    subjects: np.ndarray
    rows: np.ndarray
