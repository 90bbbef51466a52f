"""How the graph networks are trained: CTR-GCN's schedule, crop, resize and rotation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...datasets import MotionSet, has_shape, resample
from ...errors import InputError
from ..gcn import GraphNetwork
from ._architecture import Architecture, turned
from ._recipe import Recipe, Task


def _crop(sequence: np.ndarray, num_frames: int, generator: torch.Generator | None) -> np.ndarray:
    """Half to all of the frames in training, but ``num_frames`` if possible; otherwise the middle 95%."""
    total = len(sequence)
    if generator is None:
        return sequence[total // 40 : total - total // 40]
    share, place = torch.rand(2, generator=generator, dtype=torch.float64).tolist()
    length = min(total, max(num_frames, int((0.5 + 0.5 * share) * total)))
    start = int(place * (total - length + 1))
    return sequence[start : start + length]


def _resize(sequence: np.ndarray, num_frames: int) -> Tensor:
    tracks = torch.from_numpy(sequence).flatten(1).T[None]
    resized = nn.functional.interpolate(tracks, num_frames, mode="linear", align_corners=False)
    return resized[0].T.unflatten(1, sequence.shape[1:])


def _centred(sequence: np.ndarray) -> np.ndarray:
    """Repair dropped frames, and put the origin at joint 1 of the first skeleton, as for NTU RGB+D.

    Training turns a sample about the origin, which must therefore lie in the body, not in the camera.
    """
    sequence = resample(sequence)
    present = has_shape(sequence)
    origin = sequence[0, present[0].argmax(), 1]
    return np.where(present[..., None, None], sequence - origin, 0).astype(np.float32)


@dataclass(frozen=True)
class _Centred(Sequence):
    """The recordings of a set, each centred when asked for."""

    sequences: Sequence[np.ndarray]
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, row: Any) -> Any:
        sequence = self.sequences[row]
        try:
            return _centred(sequence)
        except InputError as error:
            raise InputError(f"{self.names[row]}: {error}") from None


@dataclass(frozen=True)
class GraphArchitecture(Architecture):
    """``recipe.options`` are the arguments of `GraphNetwork`, and ``crop``."""

    units: str

    def recipe(self, data: MotionSet) -> Recipe:
        hands_only = data.name == "fpha"
        return Recipe(
            "ctr-gcn" if self.units == "ctr" else "gcn",
            {"crop": not hands_only},
            num_frames=64,
            epochs=65,
            batch_size=25 if hands_only else 64,
            drop_last=True,
            optimizer="sgd",
            learning_rate=0.1,
            weight_decay=4e-4,
            warmup_epochs=5,
            decay_epochs=(35, 55),
            rotation=0.3,
        )

    def build(self, recipe: Recipe, task: Task) -> nn.Module:
        if task.ambient_dim != 3 or task.skeleton is None:
            raise InputError(
                f"{recipe.model} needs a skeleton in 3D, but the joints have {task.ambient_dim} coordinates"
            )
        skeleton = task.skeleton
        options = {"joints": skeleton.hand_joints or None, "polar_axis": skeleton.up_axis, **recipe.options}
        if not isinstance(options.pop("crop", True), bool):
            raise InputError(f"crop must be true or false, not {recipe.options['crop']!r}")
        if options["joints"] == "all":
            options["joints"] = None
        return GraphNetwork(
            skeleton.parents, len(task.class_names), task.num_bodies, units=self.units, **options
        )

    def inputs(self, data: MotionSet, recipe: Recipe) -> Any:
        # The crop needs each recording's own frames, so a set that stays on disk is read as it is used.
        items = _Centred(data.sequences, data.names)
        return [items[row] for row in range(len(items))] if isinstance(data.sequences, list) else items

    def item(self, sequence: np.ndarray, recipe: Recipe) -> np.ndarray:
        return _centred(sequence)

    def batch(self, items: Sequence[np.ndarray], recipe: Recipe, generator: torch.Generator | None) -> Tensor:
        if recipe.options.get("crop", True):
            items = [_crop(item, recipe.num_frames, generator) for item in items]
        return turned(torch.stack([_resize(item, recipe.num_frames) for item in items]), recipe, generator)

    def idle(self, recipe: Recipe) -> set[str]:
        unused = set() if recipe.options.get("features") else {"joints", "max_degree", "polar_axis"}
        return super().idle(recipe) | unused | (set() if self.units == "ctr" else {"min_reduced"})
