"""The adapter of every torch network."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from ...datasets import MotionSet, prepare, resample
from ...errors import InputError
from ._adapter import Adapter, Run
from ._loop import make_optimizers, seeded, train_epochs
from ._recipe import Examples, Recipe, Task

#: Training sequences from which a network sets what depends on the data.
_SAMPLE = 256


def turned(x: Tensor, recipe: Recipe, generator: torch.Generator | None) -> Tensor:
    """In training, each sample turned about x, y and z by up to ``recipe.rotation``; in 2D, about z."""
    if generator is None or not recipe.rotation:
        return x
    m = x.shape[-1]
    angles = recipe.rotation * (2 * torch.rand(len(x), 3 if m == 3 else 1, generator=generator) - 1)
    turns = Rotation.from_euler("xyz" if m == 3 else "z", angles.numpy()).as_matrix()[:, :m, :m]
    return (x.flatten(1, -2) @ torch.from_numpy(turns).to(x.dtype).mT).view(x.shape)


class Architecture(Adapter):
    """The hooks by which a network joins the training loop.

    Subclass it, and pass an instance to `default_recipe`, for a network that needs the skeleton or its own
    preparation. Only ``build(recipe, task)`` is required: it returns a module that maps a batch to logits.
    Unless `inputs`, `item` and `batch` say otherwise, a batch is float32 ``(N, num_frames, M, k, m)``.
    """

    def recipe(self, data: MotionSet) -> Recipe:
        """The default recipe for this data set."""
        return Recipe(type(self).__name__)

    def inputs(self, data: MotionSet, recipe: Recipe) -> Any:
        return prepare(data, recipe.num_frames)

    def item(self, sequence: np.ndarray, recipe: Recipe) -> np.ndarray:
        return resample(sequence, recipe.num_frames).astype(np.float32)

    def batch(self, items: Sequence[np.ndarray], recipe: Recipe, generator: torch.Generator | None) -> Tensor:
        """The network's input. ``generator`` drives the augmentation in training, and is None otherwise."""
        return turned(torch.from_numpy(np.stack(items)), recipe, generator)

    def initialise(self, network: nn.Module, batch: Tensor) -> None:
        """Set whatever depends on the data, from a batch of training sequences, before the first step."""

    def idle(self, recipe: Recipe) -> set[str]:
        return {"momentum"} if recipe.optimizer == "adam" else set()

    def identity(self, recipe: Recipe, task: Task) -> dict[str, Any]:
        if recipe.architecture is None:
            return recipe.as_dict()
        # A user's network may be edited between two sweeps, so it is known by what it computes.
        shape = (recipe.num_frames, task.num_bodies, task.num_joints, task.ambient_dim)
        items = [
            self.item(sequence, recipe) for sequence in np.random.default_rng(0).normal(size=(4, *shape))
        ]
        with seeded(0), torch.enable_grad():
            network, batch = self.new(recipe, task), self.batch(items, recipe, torch.Generator())
            self.initialise(network, batch)
            logits = network(batch)
            if logits.shape != (expected := (len(items), len(task.class_names))):
                raise InputError(f"{recipe.model} must give logits {expected}, not {tuple(logits.shape)}")
            logits.square().sum().backward()
        slopes = [float(p.grad.norm()) for p in network.parameters() if p.grad is not None]
        return recipe.as_dict() | {"probe": [logits.tolist(), slopes]}

    def train(self, run: Run, examples: Examples, device: torch.device, progress: bool) -> Iterator[None]:
        recipe, seed = run.recipe, run.origin["seed"]
        self.identity(recipe, run.task)  # refuses a user's network with logits of the wrong shape
        with seeded(seed, device):
            if run.model is None:
                run.model = self.new(recipe, run.task)
                sample = np.random.default_rng(seed).permutation(examples.rows)[:_SAMPLE]
                self.initialise(run.model, self.batch([examples.inputs[row] for row in sample], recipe, None))
            optimizers = make_optimizers(run.model.to(device), recipe)
            for optimizer, states in zip(optimizers, run.optimizer_states, strict=False):
                # load_state_dict would turn geoopt's step count into float32, which changes the next steps.
                for number, state in states.items():
                    optimizer.state[optimizer.param_groups[0]["params"][number]] = {
                        name: value.to(device) if torch.is_tensor(value) else value
                        for name, value in state.items()
                    }
            done = len(run.losses)
            for loss in train_epochs(
                run.model, optimizers, recipe, examples, self.batch, seed=seed, done=done, progress=progress
            ):
                run.losses.append(loss)
                run.optimizer_states = [optimizer.state_dict()["state"] for optimizer in optimizers]
                yield
        run.model.eval()

    @torch.no_grad()
    def scores(self, run: Run, items: Sequence[np.ndarray]) -> np.ndarray:
        device = next(run.model.parameters()).device
        with seeded(0, device):  # the harmonics' random control draws in testing too
            return run.model.eval()(self.batch(items, run.recipe, None).to(device)).cpu().numpy()

    def export(self, run: Run) -> tuple[Mapping[str, Any], dict[str, Any]]:
        return run.model.state_dict(), {}

    def restore(self, run: Run, arrays: dict[str, Tensor], header: Mapping[str, Any], device: Any) -> None:
        with seeded(run.origin.get("seed", 0)):
            run.model = self.new(run.recipe, run.task).eval()
        if header["version"] == 1 and "seed" in run.origin:  # it lacks E2E-GNet's start, which the seed gives
            arrays = dict(run.model.named_buffers(recurse=False)) | arrays
        run.model.load_state_dict(arrays)
        run.model.to(device)


@dataclass(frozen=True)
class ModuleArchitecture(Architecture):
    """A network that is made, and called, as `E2EGNet` is."""

    make: Callable[..., nn.Module]

    def recipe(self, data: MotionSet) -> Recipe:
        return Recipe(getattr(self.make, "__name__", "network"))

    def build(self, recipe: Recipe, task: Task) -> nn.Module:
        asked = inspect.signature(self.make).parameters
        sizes = {name: getattr(task, name) for name in ("num_bodies", "ambient_dim") if name in asked}
        return self.make(recipe.num_frames, task.num_joints, len(task.class_names), **sizes, **recipe.options)

    def batch(self, items: Sequence[np.ndarray], recipe: Recipe, generator: torch.Generator | None) -> Tensor:
        return super().batch(items, recipe, generator).squeeze(2)
