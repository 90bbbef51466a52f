"""Classify raw skeleton sequences of any lengths."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d
from tqdm import tqdm

from .._gaps import seen_joints
from .._layout import check_layout, check_many
from ..errors import InputError, check_choice
from ..statistics import as_tensor
from ._motion_kernel import MAX_FEATURES, MotionKernel, mean_pose, views

#: Raise it whenever the stored arrays, or the kernel that gives them their meaning, change.
_STATE_VERSION = 1
_CHUNK = 256
_FOLDS = 5
_MAX_FRAMES = 256
_POSTURE_SHARES = (0.02, 0.25, 0.9)

#: Indexed by position: a list, an array, or a set that reads its sequences on demand.
Sequences = Sequence[Any] | np.ndarray | torch.Tensor


class TrajectoryClassifier(ClassifierMixin, BaseEstimator):
    """A kernel classifier of motions that ignores their position, size, heading and duration.

    A sequence is ``(T, k, m)`` raw joints, or ``(T, M, k, m)`` for M bodies. Missing joints and dropped
    frames are filled in.

    Args:
        num_frames: Each motion is smoothed and resampled to this many frames.
        alpha: The ridge penalty, relative to the variance of the kernel's features.
        body_motion: Also use how the body turns and travels during a sequence. Switch it off for a moving
            camera: then only the shapes of the frames matter.
        max_prototypes: Sequences are compared with at most this many of the training set, spread evenly
            over the classes. All of the training set fits the classifier.
        progress: Show a bar on the terminal while a long fit runs.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
    """

    def __init__(
        self,
        num_frames: int = 32,
        alpha: float = 0.2,
        body_motion: bool = True,
        max_prototypes: int = 1000,
        progress: bool = False,
    ) -> None:
        self.num_frames = num_frames
        self.alpha = alpha
        self.body_motion = body_motion
        self.max_prototypes = max_prototypes
        self.progress = progress

    def fit(self, X: Sequences, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Give each sequence's subject in ``groups`` to calibrate the probabilities for new subjects."""
        self._check_parameters()
        X = _by_position(X)
        labels = column_or_1d(y, warn=True)
        for name, values in (("labels", labels), ("groups", labels if groups is None else groups)):
            if np.shape(values) != (len(X),):
                raise InputError(f"expected {len(X)} {name}, one a sequence, got shape {np.shape(values)}")
        check_classification_targets(labels)
        classes, targets = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"a classifier needs sequences of at least two classes, got {len(classes)}")

        ranks = _ranks_within_classes(targets)
        subjects = np.unique(groups, return_inverse=True)[1] if groups is not None else np.zeros(1)
        folds = (subjects if subjects.max() > 0 else ranks) % _FOLDS
        order = np.argsort(ranks, kind="stable")
        chosen, rest = np.sort(order[: self.max_prototypes]), np.sort(order[self.max_prototypes :])
        # Each prototype is read, described, compared and weighed; any other sequence counts once.
        total, disable = 4 * len(chosen) + len(rest), None if self.progress else True
        with tqdm(desc="Fitting", total=total, disable=disable, leave=False, delay=0.5) as bar:
            shape, count = _frames(X, 0).shape[2:], 2 if self.body_motion else 1
            motions = [_tracks(X, index, shape) for index in _counted(chosen, bar)]
            pose, bodies = mean_pose(motions), max(map(len, motions))
            prototypes = [views(one, pose, bodies, self.num_frames)[:count] for one in _counted(motions, bar)]
            kernel, grams = MotionKernel.fit(pose, np.stack(prototypes))
            bar.update(len(chosen))

            mixture = _choose_mixture(grams, targets[chosen], folds[chosen], self.alpha)
            gram = np.tensordot(mixture, grams, 1)
            whitening = _whitening(gram)
            features = np.empty((len(X), whitening.shape[1]))
            features[chosen] = gram @ whitening
            bar.update(len(chosen))
            for rows, similarities in _similarities(kernel, mixture, X, rest):
                features[rows] = similarities @ whitening
                bar.update(len(rows))

            scores, scored = _held_out_scores(features, targets, folds, self.alpha)
            sharpness = _sharpness(scores[scored], targets[scored])
            weights, intercepts = _ridge(features, targets, len(classes), self.alpha)
        self.classes_, self._kernel, self._mixture = classes, kernel, mixture
        self._weights, self._intercepts = sharpness * whitening @ weights, sharpness * intercepts
        return self

    def predict(self, X: Sequences) -> np.ndarray:
        best = self._logits(X).argmax(1)
        return self.classes_[best]

    def predict_proba(self, X: Sequences) -> np.ndarray:
        logits = self._logits(X)
        return softmax(logits, 1) if len(logits) else logits

    def _logits(self, X: Sequences) -> np.ndarray:
        check_is_fitted(self)
        X = _by_position(X)
        logits = np.empty((len(X), len(self.classes_)))
        for rows, similarities in _similarities(self._kernel, self._mixture, X, np.arange(len(X))):
            logits[rows] = similarities @ self._weights + self._intercepts
        return logits

    def _check_parameters(self) -> None:
        if not isinstance(self.num_frames, Integral) or not 3 <= self.num_frames <= _MAX_FRAMES:
            raise InputError(f"num_frames must be an integer from 3 to {_MAX_FRAMES}, got {self.num_frames}")
        if not isinstance(self.max_prototypes, Integral) or self.max_prototypes < 2:
            raise InputError(f"max_prototypes must be an integer of at least 2, got {self.max_prototypes}")
        if not isinstance(self.alpha, Real) or not 0 < self.alpha < np.inf:
            raise InputError(f"alpha must be a positive number, got {self.alpha}")
        for name in ("body_motion", "progress"):
            check_choice(name, getattr(self, name), (False, True))

    def export_state(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The fitted classifier as numeric arrays and JSON values, for `from_state`."""
        check_is_fitted(self)
        arrays = {name: getattr(self._kernel, name) for name in _KERNEL_ARRAYS}
        arrays |= {"mixture": self._mixture, "weights": self._weights, "intercepts": self._intercepts}
        parameters = {name: np.asarray(value).item() for name, value in self.get_params().items()}
        del parameters["progress"]  # It belongs to one run, not to the classifier.
        metadata = {"version": _STATE_VERSION, "parameters": parameters, "classes": self.classes_.tolist()}
        return {name: np.array(array, order="C") for name, array in arrays.items()}, metadata

    @classmethod
    def from_state(cls, arrays: Mapping[str, ArrayLike], metadata: Mapping[str, Any]) -> Self:
        """The classifier that `export_state` described. No code is loaded or run."""
        if metadata.get("version") != _STATE_VERSION:
            raise InputError(
                f"the stored classifier has version {metadata.get('version')}, "
                f"and this release reads version {_STATE_VERSION}"
            )
        try:
            model = cls(**metadata["parameters"])
            model.body_motion = bool(model.body_motion)  # Version 1 may hold any value, read by its truth.
            model._check_parameters()
            model.classes_ = np.array(metadata["classes"])
            state = _checked_state(arrays, *model.classes_.shape)
            model._weights, model._intercepts = state.pop("weights"), state.pop("intercepts")
            model._mixture = state.pop("mixture")
            model._kernel = MotionKernel(**state)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the stored classifier is damaged: {error!r}") from None
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.allow_nan = True
        return tags


_KERNEL_ARRAYS = ("pose", "prototypes", "reductions", "bandwidths")


def _checked_state(arrays: Mapping[str, ArrayLike], classes: int) -> dict[str, np.ndarray]:
    count, num_views, frames, bodies, k, m = np.shape(arrays["prototypes"])
    if not (3 <= frames <= _MAX_FRAMES and count and classes >= 2):
        raise ValueError(f"{count} prototypes of {frames} frames, for {classes} classes")
    width = bodies * k * m
    layout = {
        "pose": (np.float64, (k, m)),
        "prototypes": (np.float32, (count, num_views, frames, bodies, k, m)),
        "reductions": (np.float32, (2 * num_views, width, min(width, MAX_FEATURES))),
        "bandwidths": (np.float64, (2 * num_views + 1,)),
        "mixture": (np.float64, (2 * num_views + 1,)),
        "weights": (np.float64, (count, classes)),
        "intercepts": (np.float64, (classes,)),
    }
    state = {name: np.asarray(arrays[name]).astype(dtype) for name, (dtype, _) in layout.items()}
    for name, (_, shape) in layout.items():
        if state[name].shape != shape or not np.isfinite(state[name]).all():
            raise ValueError(f"{name} is not a finite array of shape {shape}")
    if (state["bandwidths"] <= 0).any():
        raise ValueError("a bandwidth is not positive")
    return state


def _counted(items: Iterable[Any], bar: tqdm) -> Iterator[Any]:
    for item in items:
        yield item
        bar.update()


def _by_position(sequences: Any) -> Sequences:
    if isinstance(sequences, np.ndarray | torch.Tensor) and sequences.ndim == 3:
        check_layout("X", sequences.shape)
    else:
        check_many(sequences)
    # A pandas Series would be indexed by its labels, and an iterator not at all.
    return list(sequences) if hasattr(sequences, "iloc") or isinstance(sequences, Iterator) else sequences


def _frames(sequences: Sequences, index: int) -> torch.Tensor:
    """Sequence ``index`` as (T, M, k, m)."""
    try:
        frames = as_tensor(sequences[int(index)]).detach().cpu().double()
    except ValueError as error:
        raise InputError(f"sequence {index}: {error}") from None
    if frames.ndim not in (3, 4):
        raise InputError(
            f"sequence {index} has shape {tuple(frames.shape)}: expected a list of (frames, joints, "
            "coordinates) or (frames, bodies, joints, coordinates) arrays"
        )
    check_layout(f"sequence {index}", frames.shape)
    return frames if frames.ndim == 4 else frames[:, None]


def _tracks(sequences: Sequences, index: int, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The bodies that appear in sequence ``index``."""
    frames = _frames(sequences, index)
    if frames.shape[2:] != shape:
        raise InputError(
            f"sequence {index} has frames of shape {tuple(frames.shape[2:])} (joints, coordinates), "
            f"but the classifier's are {tuple(shape)}"
        )
    tracks = [track for track in frames.numpy().swapaxes(0, 1) if seen_joints(track).any()]
    if not tracks:
        raise InputError(f"sequence {index} has no usable frame: each is NaN or collapsed")
    return tracks


def _similarities(
    kernel: MotionKernel, mixture: np.ndarray, sequences: Sequences, indices: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of ``indices``, each with its sequences' similarities to the prototypes."""
    _, count, frames, bodies, *shape = kernel.prototypes.shape
    for start in range(0, len(indices), _CHUNK):
        rows = indices[start : start + _CHUNK]
        motions = (_tracks(sequences, index, tuple(shape))[:bodies] for index in rows)
        batch = np.stack([views(motion, kernel.pose, bodies, frames)[:count] for motion in motions])
        yield rows, np.tensordot(mixture, kernel(batch), 1)


def _whitening(gram: np.ndarray) -> np.ndarray:
    """The Nyström map from similarities to features, dropping the spectrum that warping makes negative."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-8 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])


def _choose_mixture(grams: np.ndarray, targets: np.ndarray, folds: np.ndarray, alpha: float) -> np.ndarray:
    """The weights of the kernel's parts.

    Posture mostly tells people apart, so it gains weight only where that clearly helps on held-out folds.
    """
    mixtures = [np.r_[np.full(len(grams) - 1, (1 - s) / (len(grams) - 1)), s] for s in _POSTURE_SHARES]
    right, best = [], 0
    for index, gram in enumerate(np.tensordot(mixtures, grams, 1)):
        scores, scored = _held_out_scores(gram @ _whitening(gram), targets, folds, alpha)
        right.append((scored & (scores.argmax(1) == targets)).astype(int))
        gains = right[index] - right[best]
        # McNemar's test at two standard errors, which one subject must not be able to pass alone.
        widespread = (np.bincount(folds, gains) > 0).sum() > len(np.unique(folds)) / 2
        if widespread and gains.sum() > 2 * np.sqrt(np.abs(gains).sum()):
            best = index
    return mixtures[best]


def _ranks_within_classes(targets: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... within each class, in a fixed shuffled order: files often come sorted by subject."""
    order = np.lexsort((np.random.default_rng(0).random(len(targets)), targets))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    return ranks


def _ridge(
    features: np.ndarray, targets: np.ndarray, classes: int, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and intercepts with a column for every class, whether or not ``targets`` holds it."""
    model = RidgeClassifier(alpha * max(features.var(0).sum(), 1e-6)).fit(features, targets)
    signs = np.array([-1, 1]) if len(model.classes_) == 2 else 1
    weights, intercepts = np.zeros((features.shape[1], classes)), np.full(classes, -1.0)
    weights[:, model.classes_] = np.atleast_2d(model.coef_).T * signs
    intercepts[model.classes_] = model.intercept_ * signs
    return weights, intercepts


def _held_out_scores(
    features: np.ndarray, targets: np.ndarray, folds: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Cross-validated scores, and which sequences have one: those whose class another fold holds."""
    scores, scored = np.zeros((len(targets), targets.max() + 1)), np.zeros(len(targets), bool)
    for fold in np.unique(folds):
        train = folds != fold
        held = ~train & np.isin(targets, targets[train])
        if held.any() and len(np.unique(targets[train])) > 1:
            weights, intercepts = _ridge(features[train], targets[train], scores.shape[1], alpha)
            scores[held], scored[held] = features[held] @ weights + intercepts, True
    return scores, scored


def _sharpness(held_out: np.ndarray, truth: np.ndarray) -> float:
    """The factor that turns ridge scores into calibrated logits."""
    if not len(truth):
        return 1.0
    # Platt's smoothing: a perfect score on n sequences does not justify certainty.
    doubt = 1 / (len(truth) + 2)

    def loss(exponent: float) -> float:
        logs = log_softmax(np.exp(exponent) * held_out, 1)
        return -(1 - doubt) * logs[np.arange(len(truth)), truth].mean() - doubt * logs.mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 4)).x))
