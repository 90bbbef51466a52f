"""How alike two motions are, whatever their position, size, heading and pace.

A motion is seen in two views: as a curve in shape space, and as a body that also turns and travels.
Each view is compared under time warping, and by which joints move together. Mean posture comes last.
"""

from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.ndimage import median_filter
from scipy.sparse import coo_array
from sklearn.utils.extmath import randomized_svd

from .._gaps import bridge, has_shape
from ..manifolds import KendallShapeSpace
from ..statistics import field_distances, fill_joints, frechet_mean, transport_steps

#: Wider signals keep this many principal components, as their second moments grow with its square.
MAX_FEATURES = 80
#: In centroid sizes. Less is rounding, which the square roots below would inflate into a signal.
_STILL = 1e-5


def _good(track: np.ndarray) -> np.ndarray:
    """The frames of one body, (T, k, m), that are not dropped."""
    return track[has_shape(track)]


def mean_pose(motions: list[list[np.ndarray]]) -> np.ndarray:
    """The mean shape of the first bodies, on its principal axes so that no camera angle matters."""
    tracks = (_good(fill_joints(torch.from_numpy(motion[0])).numpy()) for motion in motions)
    poses = np.concatenate([joints[np.linspace(0, len(joints) - 1, 4).astype(int)] for joints in tracks])
    mean = frechet_mean(KendallShapeSpace(*poses.shape[1:]), poses).numpy()
    axes = np.linalg.eigh(mean.T @ mean)[1]
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    return mean @ axes


def views(tracks: list[np.ndarray], pose: np.ndarray, num_bodies: int, num_frames: int) -> np.ndarray:
    """One motion as (2, num_frames, num_bodies, k, m), smoothed. An absent body is zero.

    The first view is the log map at ``pose``. The second is the joints themselves, after the one
    similarity that puts the first body on ``pose``.
    """
    space, base = KendallShapeSpace(*pose.shape), torch.from_numpy(pose)
    tracks = [fill_joints(torch.from_numpy(track), base).numpy() for track in tracks]
    lead = torch.from_numpy(_good(tracks[0]))
    # The heading at the start: a body that spins has no mean heading.
    early = lead[: max(1, len(lead) // 5)]
    turn = space.rotation(space.align(base, early).mean(0), space.projx(early).mean(0)).numpy()
    turn = turn / space.centroid_size(lead).median().item()
    centre = lead.numpy().mean((0, 1))
    present = has_shape(np.stack(tracks))
    first, last = np.flatnonzero(present.any(0))[[0, -1]]
    weights = _smoothing(last + 1 - first, num_frames)
    result = np.zeros((2, num_frames, num_bodies, *pose.shape), np.float32)
    for body, (track, good) in enumerate(zip(tracks, present[:, first : last + 1, None], strict=True)):
        track = track[first : last + 1]
        signal = np.stack([space.logmap(base, torch.from_numpy(track)).numpy(), (track - centre) @ turn])
        signal = signal if good.all() else bridge(signal, good[None])
        # The median removes a tracker's single-frame jumps.
        signal = median_filter(signal, 3, mode="nearest", axes=1)
        result[:, :, body] = [
            (weights @ view.reshape(len(view), -1)).reshape(-1, *pose.shape) for view in signal
        ]
    return result


def _smoothing(length: int, num_frames: int) -> coo_array:
    """The matrix that blurs what resampling would alias, and resamples linearly. The ends are held.

    Filtering every frame by a Gaussian that widens with the length would cost the square of the length.
    """
    deviation = length / num_frames
    offsets = np.arange(-int(4 * deviation + 0.5), int(4 * deviation + 0.5) + 1)
    bell = np.exp(-0.5 * (offsets / deviation) ** 2)
    fractions, frames = np.modf(np.linspace(0, length - 1, num_frames)[:, None])
    columns = (np.stack([frames, frames + 1]).astype(int) + offsets).clip(0, length - 1)
    rows = np.broadcast_to(np.arange(num_frames)[:, None], columns.shape)
    weights = np.stack([1 - fractions, fractions]) * bell / bell.sum()
    return coo_array((weights.ravel(), (rows.ravel(), columns.ravel())), (num_frames, length))


def _root(vectors: np.ndarray) -> np.ndarray:
    """Vectors with the square roots of their lengths, so that large movements do not drown small ones."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors * (lengths > _STILL) / np.sqrt(np.maximum(lengths, _STILL))


def _signals(motions: np.ndarray, pose: np.ndarray) -> list[np.ndarray]:
    """Per view, the joints' offsets from their means and their velocities, each (n, T - 1, features)."""
    space, base = KendallShapeSpace(*pose.shape), torch.from_numpy(pose).float()
    logs = torch.from_numpy(motions[:, 0]).transpose(1, 2)
    curves = space.expmap(base, space.proju(base, logs))
    velocities = [transport_steps(space, curves, base).transpose(1, 2)[:, 1:].numpy()]
    velocities += [np.diff(view, axis=1) for view in motions.swapaxes(0, 1)[1:]]
    result = []
    for view, velocity in zip(motions.swapaxes(0, 1), velocities, strict=True):
        middles = (view[:, 1:] + view[:, :-1]) / 2
        result += [middles - middles.mean(1, keepdims=True), velocity]
    return [_root(signal).reshape(*signal.shape[:2], -1) for signal in result]


def _moment_roots(signals: np.ndarray) -> np.ndarray:
    """Each ``sqrt(ZᵀZ)`` as a vector of the same norm, computed on the side of the few frames."""
    precise = signals.astype(np.float64)
    values, vectors = np.linalg.eigh(precise @ precise.swapaxes(1, 2))
    scales = np.maximum(values, 1e-9 * values[:, -1:] + 1e-30) ** -0.25
    factors = signals.swapaxes(1, 2) @ (vectors * scales[:, None]).astype(signals.dtype)
    rows, columns = np.triu_indices(factors.shape[1])
    return (factors @ factors.swapaxes(1, 2))[:, rows, columns] * np.where(rows == columns, 1, 2**0.5)


def _squared_distances(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    norms = np.einsum("nd,nd->n", xs, xs)[:, None] + np.einsum("nd,nd->n", ys, ys)
    squares = norms - 2 * xs @ ys.T
    return np.where(squares > 1e-10 * norms, squares, 0)


def _reduction(signal: np.ndarray) -> np.ndarray:
    """A matrix that takes the features to at most MAX_FEATURES, of unit mean square."""
    rows = signal.reshape(-1, signal.shape[-1])
    if rows.shape[1] <= MAX_FEATURES:
        basis = np.eye(rows.shape[1], dtype=rows.dtype)
    else:
        basis = randomized_svd(rows, MAX_FEATURES, random_state=0)[2].T
    return np.ascontiguousarray(basis / (np.sqrt(np.square(rows @ basis).mean()) or 1))


@dataclass
class MotionKernel:
    """Similarities (parts, motions, prototypes) to a set of prototypes; motions are given by their `views`.

    Each view has a part for warping and one for moments. The last part is posture.
    """

    pose: np.ndarray
    prototypes: np.ndarray
    reductions: np.ndarray
    bandwidths: np.ndarray
    _described: list[np.ndarray] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._described = self._describe(self.prototypes)

    @classmethod
    def fit(cls, pose: np.ndarray, prototypes: np.ndarray) -> tuple["MotionKernel", np.ndarray]:
        """The kernel whose scales suit the prototypes, and its values on them."""
        reductions = np.stack([_reduction(signal) for signal in _signals(prototypes, pose)])
        kernel = cls(pose, prototypes, reductions, np.empty(0))
        distances = kernel._distances(kernel._described)
        means = distances.mean((1, 2))
        kernel.bandwidths = 2 * np.where(means > 0, means, 1)
        return kernel, kernel._similarity(distances)

    def __call__(self, motions: np.ndarray) -> np.ndarray:
        return self._similarity(self._distances(self._describe(motions)))

    def _describe(self, motions: np.ndarray) -> list[np.ndarray]:
        signals = [s @ r for s, r in zip(_signals(motions, self.pose), self.reductions, strict=True)]
        parts = []
        for offsets, velocities in zip(signals[::2], signals[1::2], strict=True):
            parts += [velocities, _moment_roots(np.concatenate([offsets, velocities], -1))]
        return [*parts, motions[:, 0].mean(1, dtype=np.float64).reshape(len(motions), -1)]

    def _distances(self, parts: list[np.ndarray]) -> np.ndarray:
        # Warped distances are not Euclidean. Left unsquared, they give a kernel close to positive definite.
        return np.stack(
            [
                field_distances(x, None if x is y else y) if x.ndim == 3 else _squared_distances(x, y)
                for x, y in zip(parts, self._described, strict=True)
            ]
        )

    def _similarity(self, distances: np.ndarray) -> np.ndarray:
        return np.exp(-distances / self.bandwidths[:, None, None])
