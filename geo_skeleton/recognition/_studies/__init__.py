"""Sweeps, the one runner of both papers' studies, their measures, and evaluation."""

# ruff: noqa: F401

from ._classes import ClassChange, compare_classes, ensemble_logits, hand_accuracy
from ._commands import Prediction, Training, predict, train
from ._evaluate import evaluate
from ._figures import consecutive_rotations, dml_effect, plot_dml_effect, plot_rotations, plot_steps
from ._measures import (
    correlation,
    cost,
    distance_metric,
    euclidean_distance,
    score_measures,
    separation_degree,
)
from ._outcome import Estimate, Outcome, paired_test
from ._report import Report
from ._runner import run_studies, study
from ._sweep import Selection, Sweep
from ._workers import VIEWS, view_logits
