"""What the geometric layers have learned: the E2E-GNet paper's Figures 3 and 4."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..datasets import Skeleton, resample
from ..errors import InputError
from ..manifolds import SpecialOrthogonal, helmert, helmert_inverse
from .e2e_gnet import E2EGNet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@torch.no_grad()
def consecutive_rotations(network: E2EGNet) -> np.ndarray:
    """Radians between the GTL's rotations of frames t and t + 1; if non-rigid, a mean over joints.

    An unconstrained matrix stands for its nearest rotation.
    """
    if network.gtl is None:
        raise InputError("the network has no GTL")
    group = SpecialOrthogonal(network.sizes[-1])
    turns = group.projx(network.gtl.weight.detach().double())
    angles = group.dist(turns[:-1], turns[1:]) / math.sqrt(2)
    return angles.reshape(len(angles), -1).mean(1).cpu().numpy()


class DMLEffect(NamedTuple):
    """Poses ``(T, k, m)`` of the first body, and their geodesic distances ``(T,)`` from the reference."""

    before: Tensor
    after: Tensor
    distance_before: Tensor
    distance_after: Tensor


@torch.no_grad()
def dml_effect(network: E2EGNet, sequence: ArrayLike) -> DMLEffect:
    """Each pose of a raw sequence as the exponential of its log map, without and with the DML.

    The GTL is left out, so the poses are the recording's own.
    """
    if network.dml is None or network.tangent is None:
        raise InputError("the network needs a tangent layer and a DML")
    frames = resample(sequence, network.sizes[0])
    x = torch.from_numpy(frames if frames.ndim == 3 else frames[:, 0]).to(network.dml.weight)
    manifold, base = network.tangent.manifold, network.tangent.base_point(x)
    v = manifold.logmap(base, x)
    scaled = helmert_inverse(network.dml(helmert(v))) if network.tangent.helmert else network.dml(v)
    poses = [manifold.expmap(base, manifold.proju(base, u)) for u in (v, scaled)]
    return DMLEffect(*(part.cpu() for part in (*poses, *(manifold.dist(base, pose) for pose in poses))))


def plot_rotations(network: E2EGNet) -> "Figure":
    """Figure 3: `consecutive_rotations` against time."""
    from matplotlib.figure import Figure

    angles = consecutive_rotations(network)
    figure = Figure(figsize=(7, 3), layout="constrained")
    ax = figure.add_subplot(xlabel="Frame", ylabel="Rotation to the next frame (rad)")
    ax.plot(np.arange(1, len(angles) + 1), angles)
    ax.set_ylim(bottom=0)
    return figure


def plot_dml_effect(network: E2EGNet, sequence: ArrayLike, skeleton: Skeleton | None = None) -> "Figure":
    """Figure 4: five poses of `dml_effect`, each titled with its distance from the reference."""
    from matplotlib.figure import Figure

    from .. import plot

    effect = dml_effect(network, sequence)
    seen = effect.distance_before.isfinite().nonzero()[:, 0].numpy()
    if not len(seen):
        raise InputError("the first body is absent from the reference frame")
    figure = Figure(figsize=(11, 5), layout="constrained")
    for row, (label, poses, distances) in enumerate(
        [("log map", effect.before, effect.distance_before), ("DML", effect.after, effect.distance_after)]
    ):
        for column, frame in enumerate(seen[np.linspace(0, len(seen) - 1, 5).astype(int)]):
            ax = figure.add_subplot(
                2, 5, 5 * row + column + 1, projection="3d" if poses.shape[-1] == 3 else None
            )
            plot.shape(poses[frame].numpy(), skeleton, color=f"C{row}", ax=ax)
            ax.set_title(f"{label}, frame {frame + 1}: {distances[frame]:.3f}", fontsize="medium")
            ax.set_axis_off()
    return figure
