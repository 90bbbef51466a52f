"""Networks that recognise motions, the one loop that trains them, and how they are measured."""

from .classifier import Classifier
from .e2e_gnet import E2EGNet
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
    "Architecture",
    "Classifier",
    "E2EGNet",
    "Estimate",
    "Outcome",
    "Recipe",
    "Selection",
    "Sweep",
    "Task",
    "correlation",
    "cost",
    "default_recipe",
    "distance_metric",
    "euclidean_distance",
    "fit",
    "make_optimizers",
    "paired_test",
    "prepare_inputs",
    "score_measures",
    "separation_degree",
    "study",
]
