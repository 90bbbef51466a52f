"""The E2E-GNet paper's Figures 2 to 4: the steps of a motion, and what training changed in the layers."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...datasets import Skeleton, has_shape, resample
from ...errors import InputError
from ...manifolds import PreShapeSpace, SpecialOrthogonal, helmert, helmert_inverse
from ..e2e_gnet import E2EGNet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POSES = 5


def _known(start: Tensor) -> Tensor:
    if start.isnan().any():
        raise InputError("these weights were saved without their start, so what training changed is unknown")
    return start


def _angles(first: Tensor, second: Tensor) -> np.ndarray:
    angles = SpecialOrthogonal(first.shape[-1]).dist(first, second) / math.sqrt(2)
    return angles.reshape(len(angles), -1).mean(1).cpu().numpy()


def _turns(network: E2EGNet, since_start: bool) -> Tensor:
    if network.gtl is None:
        raise InputError("the network has no GTL")
    weight = network.gtl.weight.detach().double()
    weight = _known(network.gtl_start).double().mT @ weight if since_start else weight
    return SpecialOrthogonal(network.sizes[-1]).projx(weight)


def consecutive_rotations(network: E2EGNet, *, since_start: bool = True) -> np.ndarray:
    """Radians ``(T - 1,)`` between the GTL's rotations of frames t and t + 1, as a mean over joints.

    With ``since_start`` the rotations are those that training added, W₀ᵀ W, and otherwise W itself. An
    unconstrained matrix stands for its nearest rotation.
    """
    turns = _turns(network, since_start)
    return _angles(turns[:-1], turns[1:])


class DMLEffect(NamedTuple):
    """Poses ``(T, k, m)`` of the first body, and their geodesic distances ``(T,)`` from the reference."""

    before: Tensor
    after: Tensor
    distance_before: Tensor
    distance_after: Tensor


@torch.no_grad()
def dml_effect(network: E2EGNet, sequence: ArrayLike, *, since_start: bool = True) -> DMLEffect:
    """Each pose of a raw sequence as the exponential of its log map, without and with the DML.

    With ``since_start`` the DML is the factor that training added, α / α₀, and otherwise α itself. The GTL
    is left out, so the poses are the recording's own.
    """
    if network.dml is None or network.tangent is None:
        raise InputError("the network needs a tangent layer and a DML")
    frames = resample(sequence, network.sizes[0])
    x = torch.from_numpy(frames if frames.ndim == 3 else frames[:, 0]).to(network.dml.weight)
    manifold, base = network.tangent.manifold, network.tangent.base_point(x)
    v = manifold.logmap(base, x)
    alpha = network.dml.alpha / (_known(network.dml_start).exp() if since_start else 1)
    scaled = helmert_inverse(alpha * helmert(v)) if network.tangent.helmert else alpha * v
    poses = [manifold.expmap(base, manifold.proju(base, u)) for u in (v, scaled)]
    return DMLEffect(*(part.cpu() for part in (*poses, *(manifold.dist(base, pose) for pose in poses))))


def plot_rotations(network: E2EGNet) -> "Figure":
    """Figure 3: the rotation that training added to each frame, and its `consecutive_rotations`."""
    from matplotlib.figure import Figure

    turns = _turns(network, since_start=True)
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    ax = figure.add_subplot(xlabel="Frame", ylabel="Radians", title="The GTL's rotations, less their start")
    frames = np.arange(1, len(turns) + 1)
    ax.plot(frames, _angles(turns, torch.eye(turns.shape[-1]).to(turns)), label="rotation learnt")
    ax.plot(frames[:-1], consecutive_rotations(network), label="its change to the next frame")
    ax.set_ylim(bottom=0)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _pose_rows(
    title: str, rows: Mapping[str, tuple[Tensor, Sequence[str]]], skeleton: Skeleton | None
) -> "Figure":
    from matplotlib.figure import Figure

    from ... import plot

    figure = Figure(figsize=(11, 0.4 + 2.7 * len(rows)), layout="constrained")
    figure.suptitle(title)
    strips = figure.subfigures(len(rows), squeeze=False)[:, 0]
    for row, (strip, (label, (poses, captions))) in enumerate(zip(strips, rows.items(), strict=True)):
        strip.supylabel(label, parse_math=False)
        axes = strip.subplots(1, _POSES, subplot_kw={"projection": "3d" if poses.shape[-1] == 3 else None})
        for ax, pose, caption in zip(axes, poses, captions, strict=True):
            plot.shape(pose.numpy(), skeleton, color=f"C{row}", ax=ax)
            ax.set_title(caption, fontsize="medium")
            ax.set_axis_off()
    return figure


def plot_dml_effect(network: E2EGNet, sequence: ArrayLike, skeleton: Skeleton | None = None) -> "Figure":
    """Figure 4: five poses of `dml_effect`, each titled with its distance from the reference."""
    effect = dml_effect(network, sequence)
    seen = effect.distance_before.isfinite().nonzero()[:, 0].numpy()
    if not len(seen):
        raise InputError("the first body is absent from the reference frame")
    frames = seen[np.linspace(0, len(seen) - 1, _POSES).astype(int)].tolist()
    rows = {
        label: (poses[frames], [f"frame {frame + 1}: {distances[frame]:.3f}" for frame in frames])
        for label, poses, distances in zip(
            ("log map", "DML, less its start"), effect[:2], effect[2:], strict=True
        )
    }
    return _pose_rows("Poses rebuilt by exp, and radians from the reference", rows, skeleton)


def plot_steps(sequences: Mapping[str, ArrayLike], skeleton: Skeleton | None = None) -> "Figure":
    """Figure 2: five consecutive poses of each motion, with their distances on the pre-shape sphere.

    Args:
        sequences: Raw ``(T, k, m)`` or ``(T, M, k, m)`` motions by title, such as a correct and an incorrect
            repetition. Each row shows the first body, in the five frames in which it moves most.
        skeleton: The bones to draw.
    """
    rows = {}
    for label, sequence in sequences.items():
        frames = resample(sequence)
        frames = frames if frames.ndim == 3 else frames[:, 0]
        poses = torch.from_numpy(frames[has_shape(frames)]).double()
        if len(poses) <= _POSES:
            raise InputError(f"{label}: the figure needs more than {_POSES} frames, not {len(poses)}")
        steps = PreShapeSpace(*poses.shape[1:]).dist(poses[:-1], poses[1:])
        # The median, so that one jump of the tracker does not choose the frames.
        first = int(steps.unfold(0, _POSES, 1).median(1).values.argmax())
        captions = [f"frame {step + 2}: {steps[step]:.3f}" for step in range(first, first + _POSES)]
        rows[label] = poses[first + 1 : first + 1 + _POSES], captions
    return _pose_rows("Consecutive poses, and radians from the frame before", rows, skeleton)
