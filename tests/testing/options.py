import os

import hypothesis

#: How many seeds our own manifolds are checked under.
SEEDS = range(int(os.environ.get("GEO_SKELETON_SEEDS", 1)))


def unshrunk(count=25):
    return hypothesis.settings(max_examples=count, phases=[hypothesis.Phase.generate])
