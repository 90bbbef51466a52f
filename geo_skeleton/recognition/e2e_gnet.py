"""E2E-GNet, with each of its ablations as an argument."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._fuse import fused
from ..datasets import MotionSet, paper_settings, prepare, resample
from ..errors import InputError, check_choice
from ..nn import (
    DistortionMinimization,
    GeometricTransform,
    LogMap,
    PreShapeProjection,
    Transport,
    tangent_features,
)
from .head import make_head
from .recipe import Architecture, Recipe, Task


@fused("(k,m)->(k,m)", double=False)
def _compressed(v: Tensor) -> Tensor:
    """Below a length of 1e-4 it is linear, so a still joint has a finite gradient."""
    return v / ((v * v).sum(-1, keepdim=True) + 1e-8).sqrt().sqrt()


class E2EGNet(nn.Module):
    """Raw joints ``(N, T, k, m)``, or ``(N, T, M, k, m)`` for several bodies, to logits.

    Pre-shape, GTL, tangent vectors, DML, then the head. Bodies share the geometric layers.

    Args:
        gtl, dml: a variant of the layer, or None to leave it out.
        tangent: "log" for the log map; "ladder" (PT) or "transport" (exact) for frame-to-frame steps
            carried to the reference; None to stay on the sphere. The paper's baseline has all three None.
        reference, space: as for `geo_skeleton.nn.LogMap`.
        order: "gtl-first", or "log-first" as in KShapeNet. The invariant space is always log-first,
            since a GTL before it would either be undone or break the invariance.
        head: "clinical", "action" or "pooled".
        compress: give the head each joint's offset from its mean over time, at the square root of its
            length, so that large movements do not drown small ones.
        differences: also give the head each channel's change since the frame before.
        input_norm: batch norm on the channels that enter the head.
        gtl_manifold, gtl_spread: ``manifold`` and ``spread`` of the GTL. A spread of 0 is the identity.
    """

    def __init__(
        self,
        num_frames: int,
        num_joints: int,
        num_classes: int,
        *,
        num_bodies: int = 1,
        ambient_dim: int = 3,
        gtl: str | None = "rigid-constrained",
        tangent: str | None = "log",
        dml: str | None = "global-homogeneous",
        reference: int | str = 0,
        space: str = "pre-shape",
        order: str = "gtl-first",
        helmert: bool = False,
        head: str = "clinical",
        dropout: float = 0.5,
        compress: bool = False,
        differences: bool = False,
        input_norm: bool = False,
        gtl_manifold: str = "so",
        gtl_spread: float = 0.3,
    ) -> None:
        super().__init__()
        check_choice("tangent", tangent, ("log", "ladder", "transport", None))
        check_choice("order", order, ("gtl-first", "log-first"))
        flags = {
            "helmert": helmert,
            "compress": compress,
            "differences": differences,
            "input_norm": input_norm,
        }
        for name, flag in flags.items():
            check_choice(name, flag, (False, True))
        if tangent is None and (space != "pre-shape" or reference != 0):
            raise InputError("space and reference have no meaning without a tangent layer")
        if isinstance(reference, int) and not -num_frames <= reference < num_frames:
            raise InputError(f"reference frame {reference} is outside {num_frames} frames")
        self.sizes = (num_frames, num_bodies, num_joints, ambient_dim)
        self.gtl_first = order == "gtl-first" and space != "invariant"
        rows = num_joints - helmert
        self.compress, self.differences = compress, differences
        channels = (1 + differences) * num_bodies * rows * ambient_dim
        # The head draws first, so that for one seed it starts the same in every ablation.
        self.head = make_head(head, num_frames, channels, num_classes, dropout)
        self.project = PreShapeProjection(num_joints, ambient_dim, helmert=helmert)
        self.gtl = self.dml = self.norm = None
        self.tangent: LogMap | Transport | None = None
        if gtl is not None:
            self.gtl = GeometricTransform(
                num_frames, rows, ambient_dim, gtl, manifold=gtl_manifold, spread=gtl_spread
            )
        place: dict[str, Any] = {"reference": reference, "space": space, "helmert": helmert}
        if tangent == "log":
            self.tangent = LogMap(num_joints, ambient_dim, **place)
        elif tangent is not None:
            n_rungs = 1 if tangent == "ladder" else None
            self.tangent = Transport(num_joints, ambient_dim, n_rungs=n_rungs, **place)
        if dml is not None:
            self.dml = DistortionMinimization(num_frames, rows, dml)
        if input_norm:
            self.norm = nn.BatchNorm1d(channels)

    def features(self, x: Tensor) -> Tensor:
        """The output of the geometric layers, ``(N, M, T, k, m)``."""
        frames, bodies, joints, dim = self.sizes
        expected = (frames, joints, dim) if bodies == 1 and x.ndim != 5 else self.sizes
        if x.shape[1:] != expected:
            raise InputError(f"expected shape (N, {', '.join(map(str, expected))}), got {tuple(x.shape)}")
        x = x.reshape(len(x), *self.sizes).transpose(1, 2).to(next(self.head.parameters()).dtype)
        if self.gtl_first:
            return tangent_features(x, self.project, self.gtl, self.tangent, self.dml)
        for layer in (self.project, self.tangent, self.gtl, self.dml):
            x = x if layer is None else layer(x)
        return x

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x).transpose(1, 2)
        x = (_compressed(x - x.mean(1, keepdim=True)) if self.compress else x).flatten(2)
        if self.differences:
            x = torch.cat([x, x.diff(dim=1, prepend=x[:, :1])], 2)
        if self.norm is not None:
            x = self.norm(x.flatten(0, 1)).view(x.shape)
        return self.head(x)


class _E2EGNetHooks(Architecture):
    def recipe(self, data: MotionSet) -> Recipe:
        """The paper's Table 1 where it has the data set. Two classes or exercises mark a clinical set."""
        clinical = data.groups is not None or len(data.class_names) == 2
        # Every option is spelt out, so that equal networks have equal recipes.
        options = {**(E2EGNet.__init__.__kwdefaults__ or {}), "head": "clinical" if clinical else "action"}
        del options["num_bodies"], options["ambient_dim"]
        recipe = Recipe(options=options)
        settings = paper_settings(data.name)
        if settings is not None:
            return recipe.with_settings(**settings._asdict())
        return recipe if clinical else recipe.with_settings(num_frames=100, epochs=100)

    def build(self, recipe: Recipe, task: Task) -> nn.Module:
        return E2EGNet(
            recipe.num_frames,
            task.num_joints,
            len(task.class_names),
            num_bodies=task.num_bodies,
            ambient_dim=task.ambient_dim,
            **recipe.options,
        )

    def inputs(self, data: MotionSet, recipe: Recipe) -> Any:
        return prepare(data, recipe.num_frames)

    def item(self, sequence: np.ndarray, recipe: Recipe) -> np.ndarray:
        return resample(sequence, recipe.num_frames).astype(np.float32)

    def batch(self, items: Sequence[np.ndarray], recipe: Recipe, generator: torch.Generator | None) -> Tensor:
        x = torch.from_numpy(np.stack(items))
        if generator is None or not recipe.rotation:
            return x
        angles = (2 * torch.rand(len(x), x.shape[-1], x.shape[-1], generator=generator) - 1).triu(1)
        turns = torch.linalg.matrix_exp(recipe.rotation * (angles - angles.mT))
        return (x.flatten(1, -2) @ turns).view(x.shape)

    def initialise(self, network: nn.Module, batch: Tensor) -> None:
        assert isinstance(network, E2EGNet)
        if network.tangent is not None:
            network.tangent.fit_template(batch[:, :: max(1, batch.shape[1] // 16)])


ARCHITECTURE = _E2EGNetHooks()
