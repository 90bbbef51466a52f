"""What `fit`, `Sweep` and a checkpoint need of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...datasets import MotionSet
from ...errors import InputError
from ._recipe import Examples, Recipe, Task


@dataclass
class Run:
    """A model and how far its training has come."""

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


class Adapter(ABC):
    """One kind of model. Networks share `Architecture`."""

    #: Whether the seed changes the result.
    random = True

    @abstractmethod
    def recipe(self, data: MotionSet) -> Recipe:
        """The default recipe for this data set."""

    @abstractmethod
    def build(self, recipe: Recipe, task: Task) -> Any:
        """A new model, from ``recipe.options``."""

    def inputs(self, data: MotionSet, recipe: Recipe) -> Any:
        """Work done once for a data set: anything that gives an `item` for an index."""
        return data.sequences

    def item(self, sequence: np.ndarray, recipe: Recipe) -> np.ndarray:
        """What `inputs` would hold for one raw ``(T, M, k, m)`` sequence."""
        return sequence

    def idle(self, recipe: Recipe) -> set[str]:
        """The settings that have no effect under this recipe."""
        return set()

    def new(self, recipe: Recipe, task: Task) -> Any:
        try:
            return self.build(recipe, task)
        except TypeError as error:
            settings = dict(recipe.options)
            raise InputError(f"{recipe.model} cannot take the settings {settings}: {error}") from None

    def identity(self, recipe: Recipe, task: Task) -> dict[str, Any]:
        """All that decides a run's result, beside its data and seed."""
        return recipe.as_dict()

    @abstractmethod
    def train(self, run: Run, examples: Examples, device: torch.device, progress: bool) -> Iterator[None]:
        """Take ``run``, whose model is None at first, to its end. Yields wherever it may be saved."""

    @abstractmethod
    def scores(self, run: Run, items: Sequence[np.ndarray]) -> np.ndarray:
        """Logits ``(len(items), classes)``."""

    @abstractmethod
    def export(self, run: Run) -> tuple[Mapping[str, Any], dict[str, Any]]:
        """The model's arrays, and further entries for the checkpoint's header."""

    @abstractmethod
    def restore(self, run: Run, arrays: dict[str, Tensor], header: Mapping[str, Any], device: Any) -> None:
        """Set ``run.model`` from what `export` gave."""
