"""Networks that recognise motions, the one loop that trains them, and how they are measured."""

from .classifier import Classifier
from .e2e_gnet import E2EGNet
from .figures import consecutive_rotations, dml_effect, plot_dml_effect, plot_rotations
from .gcn import STREAMS, GraphNetwork, to_stream
from .gcn_metrics import ClassChange, compare_classes, ensemble_logits, hand_accuracy
from .gcn_runs import VIEWS, CheckpointedRuns, view_logits
from .loop import make_optimizers
from .measures import (
    correlation,
    cost,
    distance_metric,
    euclidean_distance,
    score_measures,
    separation_degree,
)
from .outcome import Estimate, Outcome, paired_test
from .recipe import Architecture, Recipe, Task, default_recipe
from .studies import RECOMMENDED, study
from .sweeps import Selection, Sweep
from .training import fit, prepare_inputs

__all__ = [
    "RECOMMENDED",
    "STREAMS",
    "VIEWS",
    "Architecture",
    "CheckpointedRuns",
    "ClassChange",
    "Classifier",
    "E2EGNet",
    "Estimate",
    "GraphNetwork",
    "Outcome",
    "Recipe",
    "Selection",
    "Sweep",
    "Task",
    "compare_classes",
    "consecutive_rotations",
    "correlation",
    "cost",
    "default_recipe",
    "distance_metric",
    "dml_effect",
    "ensemble_logits",
    "euclidean_distance",
    "fit",
    "hand_accuracy",
    "make_optimizers",
    "paired_test",
    "plot_dml_effect",
    "plot_rotations",
    "prepare_inputs",
    "score_measures",
    "separation_degree",
    "study",
    "to_stream",
    "view_logits",
]
