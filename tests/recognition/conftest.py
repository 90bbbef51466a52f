from dataclasses import replace

import pytest
import torch

from geo_skeleton import datasets, recognition


@pytest.fixture(scope="session")
def motions():
    return replace(datasets.synthetic_exercises(subjects=5, repetitions=1), folds={})


@pytest.fixture(scope="session")
def quick(motions):
    """A recipe that trains in a fraction of a second."""
    return recognition.default_recipe(motions, num_frames=12, epochs=2, head="clinical")


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield
