"""Recipes, one adapter for each kind of model, the training loop and checkpoints."""

# ruff: noqa: F401

from ._architecture import Architecture
from ._classifier import Classifier
from ._e2e import RECOMMENDED
from ._fit import finish, fit, prepare_inputs, resumed
from ._loop import make_optimizers, seeded
from ._models import Model, adapter, default_recipe, refuse_idle
from ._origin import data_digest, origin_of, trained_on
from ._ranks import checked_device, exists_on_all_ranks, first_rank_first, process_group, ranks
from ._recipe import Examples, Recipe, Task, digest
