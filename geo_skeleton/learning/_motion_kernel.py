"""How alike two motions are, whatever their position, size, heading and pace.

A motion is seen in two views: as a curve in shape space, and as a body that also turns and travels.
Each view is compared under time warping, and by which joints move together. Mean posture comes last.
"""

from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, median_filter
from sklearn.utils.extmath import randomized_svd

from ..manifolds import KendallShapeSpace
from ..statistics import field_distances, frechet_mean, transport_steps

#: Wider signals keep this many principal components, as their second moments grow with its square.
MAX_FEATURES = 80
#: In centroid sizes. Less is rounding, which the square roots below would inflate into a signal.
_STILL = 1e-5


@dataclass
class Track:
    """The frames in which one body has a shape."""

    times: np.ndarray
    joints: np.ndarray


def mean_pose(motions: list[list[Track]]) -> np.ndarray:
    """The mean shape of the first bodies, on its principal axes so that no camera angle matters."""
    tracks = [motion[0].joints for motion in motions]
    poses = np.concatenate([joints[np.linspace(0, len(joints) - 1, 4).astype(int)] for joints in tracks])
    mean = frechet_mean(KendallShapeSpace(*poses.shape[1:]), poses).numpy()
    axes = np.linalg.eigh(mean.T @ mean)[1]
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    return mean @ axes


def views(tracks: list[Track], pose: np.ndarray, num_bodies: int, num_frames: int) -> np.ndarray:
    """One motion as (2, num_frames, num_bodies, k, m), smoothed. An absent body is zero.

    The first view is the log map at ``pose``. The second is the joints themselves, after the one
    similarity that puts the first body on ``pose``.
    """
    space, base = KendallShapeSpace(*pose.shape), torch.from_numpy(pose)
    lead = torch.from_numpy(tracks[0].joints)
    # The heading at the start: a body that spins has no mean heading.
    early = lead[: max(1, len(lead) // 5)]
    turn = space.rotation(space.align(base, early).mean(0), space.projx(early).mean(0)).numpy()
    turn = turn / space.centroid_size(lead).median().item()
    centre = tracks[0].joints.mean((0, 1))
    frames = np.arange(min(t.times[0] for t in tracks), max(t.times[-1] for t in tracks) + 1)
    result = np.zeros((2, num_frames, num_bodies, *pose.shape), np.float32)
    for body, track in enumerate(tracks):
        logs = space.logmap(base, torch.from_numpy(track.joints)).numpy()
        signal = _sample(track.times, np.stack([logs, (track.joints - centre) @ turn], 1), frames)
        # The median removes a tracker's single-frame jumps; the Gaussian, what resampling would alias.
        signal = median_filter(signal, 3, mode="nearest", axes=0)
        signal = gaussian_filter1d(signal, len(frames) / num_frames, axis=0, mode="nearest")
        signal = _sample(frames, signal, np.linspace(frames[0], frames[-1], num_frames))
        result[:, :, body] = signal.swapaxes(0, 1)
    return result


def _sample(times: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Linear interpolation of (T, views, k, m), holding the ends."""
    fractions, rows = np.modf(np.interp(at, times, np.arange(len(times))))
    before, after = values[rows.astype(int)], values[np.minimum(rows + 1, len(times) - 1).astype(int)]
    return before + fractions[:, None, None, None] * (after - before)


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
    values, vectors = np.linalg.eigh(_times_transpose(signals.astype(np.float64)))
    scales = np.maximum(values, 1e-9 * values[:, -1:] + 1e-30) ** -0.25
    factors = signals.swapaxes(1, 2) @ (vectors * scales[:, None]).astype(signals.dtype)
    rows, columns = np.triu_indices(factors.shape[1])
    return _times_transpose(factors)[:, rows, columns] * np.where(rows == columns, 1, 2**0.5)


def _times_transpose(matrices: np.ndarray) -> np.ndarray:
    return matrices @ matrices.swapaxes(1, 2)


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
