"""E2E-GNet, with each of its ablations as an argument."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import nn as layers
from ..errors import InputError, check_choice

_UNITS = 12


class _TimeConv(nn.Conv1d):
    """On ``(N, T, C)``. Only the 2D operator keeps channels last, which saves two copies."""

    def forward(self, input: Tensor) -> Tensor:
        image, weight = input.mT.unsqueeze(2), self.weight.unsqueeze(2)
        return functional.conv2d(image, weight, self.bias, (1, *self.stride)).squeeze(2).mT


class _TimePool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x.mT.unsqueeze(2), (1, 2)).squeeze(2).mT


class _Recurrent(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, _UNITS, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


class _MeanAndMax(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x.mean(1), x.max(1).values], 1)


def _head(kind: str, num_frames: int, channels: int, num_classes: int, dropout: float) -> nn.Sequential:
    check_choice("head", kind, ("clinical", "action", "pooled"))
    if not 0 <= dropout < 1:
        raise InputError(f"dropout must be at least 0 and below 1, not {dropout}")
    # The action head's second convolution has size 1 and stride 2. It skips every other output of
    # the first, so doubling the first one's stride instead gives the same function.
    stride, width, hidden = (4, 64, 512) if kind == "action" else (2, 128, 32)
    if num_frames < 3 + stride:
        raise InputError(f"the {kind} head needs at least {3 + stride} frames, not {num_frames}")
    head = nn.Sequential(_TimeConv(channels, 128, 3, stride))
    if kind == "action":
        head.extend([nn.ReLU(), nn.Linear(128, width)])
    head.append(nn.Sequential(nn.ReLU(), nn.Dropout(dropout), _TimePool()))
    if kind == "pooled":
        head.extend([_MeanAndMax(), nn.Linear(2 * width, hidden)])
    else:
        steps = ((num_frames - 3) // stride + 1) // 2
        head.extend([_Recurrent(width), nn.Flatten(), nn.Linear(2 * _UNITS * steps, hidden)])
    return head.extend([nn.Dropout(dropout), nn.ReLU(), nn.Linear(hidden, num_classes)])


class E2EGNet(nn.Module):
    """Raw joints ``(N, T, k, m)``, or ``(N, T, M, k, m)`` for several bodies, to logits.

    Pre-shape, GTL, tangent vectors, DML, then the head. Bodies share the geometric layers.

    Args:
        gtl, dml: a variant of the layer, or None to leave it out.
        tangent: "log" for the log map; "ladder" (PT) or "transport" (exact) for frame-to-frame steps
            carried to the reference; None for the pre-shapes, which in shape space are rotated onto the
            reference. The paper's baseline has all three None.
        summed: give the head the running sum of those steps.
        reference, space: as for `geo_skeleton.nn.LogMap`.
        order: "gtl-first", or "log-first" as in KShapeNet. The invariant space is always log-first,
            since a GTL before it would either be undone or break the invariance.
        head: "clinical", "action" or "pooled".
        gain: a constant factor on the geometric features, for controls.
        compress: give the head each joint's offset from its mean over time, at the square root of its length.
        differences: also give the head each channel's change since the frame before.
        standardize: bring what enters the head to unit size, as `calibrate` measures it.
        input_norm: batch norm on the channels that enter the head.
        gtl_manifold, gtl_spread: ``manifold`` and ``spread`` of the GTL. A spread of 0 is the identity.
    """

    #: The weights of the GTL and the DML before training.
    gtl_start: Tensor
    dml_start: Tensor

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
        summed: bool = False,
        reference: int | str = 0,
        space: str = "pre-shape",
        order: str = "gtl-first",
        helmert: bool = False,
        head: str = "clinical",
        dropout: float = 0.5,
        gain: float = 1.0,
        compress: bool = False,
        differences: bool = False,
        standardize: bool = False,
        input_norm: bool = False,
        gtl_manifold: str = "so",
        gtl_spread: float = 0.3,
    ) -> None:
        super().__init__()
        check_choice("tangent", tangent, ("log", "ladder", "transport", None))
        check_choice("order", order, ("gtl-first", "log-first"))
        for flag in "summed", "helmert", "compress", "differences", "standardize", "input_norm":
            check_choice(flag, locals()[flag], (False, True))
        if tangent is None and space == "pre-shape" and reference != 0:
            raise InputError("reference has no meaning on the pre-shape sphere without a tangent layer")
        if summed and tangent in ("log", None):
            raise InputError("summed adds up steps, so it needs tangent='ladder' or 'transport'")
        if isinstance(reference, int) and not -num_frames <= reference < num_frames:
            raise InputError(f"reference frame {reference} is outside {num_frames} frames")
        self.sizes = (num_frames, num_bodies, num_joints, ambient_dim)
        self.gtl_first = order == "gtl-first" and space != "invariant"
        self.summed, self.gain, self.differences = summed, float(gain), differences
        rows = num_joints - helmert
        channels = (1 + differences) * num_bodies * rows * ambient_dim
        # The head draws first, so that for one seed it starts the same in every ablation.
        self.head = _head(head, num_frames, channels, num_classes, dropout)
        self.project = layers.PreShapeProjection(num_joints, ambient_dim, helmert=helmert)
        self.gtl = self.dml = None
        self.tangent: layers.LogMap | layers.Transport | layers.Alignment | None = None
        if gtl is not None:
            self.gtl = layers.GeometricTransform(
                num_frames, rows, ambient_dim, gtl, manifold=gtl_manifold, spread=gtl_spread
            )
            self.register_buffer("gtl_start", self.gtl.weight.detach().clone())
        place: dict[str, Any] = {"reference": reference, "space": space, "helmert": helmert}
        if tangent == "log":
            self.tangent = layers.LogMap(num_joints, ambient_dim, **place)
        elif tangent is not None:
            n_rungs = 1 if tangent == "ladder" else None
            self.tangent = layers.Transport(num_joints, ambient_dim, n_rungs=n_rungs, **place)
        elif space != "pre-shape":
            self.tangent = layers.Alignment(num_joints, ambient_dim, **place)
        if dml is not None:
            self.dml = layers.DistortionMinimization(num_frames, rows, dml)
            self.register_buffer("dml_start", self.dml.weight.detach().clone())
        self.compress = layers.RootOffsets() if compress else nn.Identity()
        self.standardize = layers.Standardize(channels) if standardize else nn.Identity()
        self.norm = nn.BatchNorm1d(channels) if input_norm else nn.Identity()
        self.register_load_state_dict_pre_hook(_unknown_start)

    def features(self, x: Tensor) -> Tensor:
        """The output of the geometric layers, ``(N, M, T, k, m)``."""
        frames, bodies, joints, dim = self.sizes
        expected = (frames, joints, dim) if bodies == 1 and x.ndim != 5 else self.sizes
        if x.shape[1:] != expected:
            raise InputError(f"expected shape (N, {', '.join(map(str, expected))}), got {tuple(x.shape)}")
        x = x.reshape(x.shape[0], *self.sizes).transpose(1, 2).to(next(self.head.parameters()).dtype)
        if self.gtl_first and not self.summed:
            return layers.tangent_features(x, self.project, self.gtl, self.tangent, self.dml)
        x = layers.tangent_features(x, self.project, self.gtl if self.gtl_first else None, self.tangent, None)
        x = x.cumsum(-3) if self.summed else x
        for layer in None if self.gtl_first else self.gtl, self.dml:
            x = x if layer is None else layer(x)
        return x

    def _channels(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = self.compress(x if self.gain == 1 else self.gain * x).transpose(1, 2).flatten(2)
        return torch.cat([x, x.diff(dim=1, prepend=x[:, :1])], 2) if self.differences else x

    @torch.no_grad()
    def calibrate(self, x: Tensor) -> None:
        """Fit the template and the standardisation, where they are used, to training sequences ``x``."""
        if self.tangent is not None:
            self.tangent.fit_template(x[:, :: max(1, x.shape[1] // 16)])
        if isinstance(self.standardize, layers.Standardize):
            self.standardize.fit(self._channels(x))

    def forward(self, x: Tensor) -> Tensor:
        x = self.standardize(self._channels(x))
        return self.head(self.norm(x.flatten(0, 1)).view(x.shape))


def _unknown_start(network: E2EGNet, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Weights saved without their start still load. NaN marks it as unknown."""
    for name, start in network.named_buffers(recurse=False):
        state.setdefault(prefix + name, torch.full_like(start, torch.nan))
