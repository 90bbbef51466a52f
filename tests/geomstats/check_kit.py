"""The test kit on geomstats spaces: ours pass, and geomstats' own fail for what is wrong with them."""

import pytest
import torch
from geomstats.geometry import pre_shape
from geomstats.geometry.spd_matrices import SPDMatrices

from geo_skeleton.geomstats import KendallShapeSpace, PreShapeSpace
from geo_skeleton.testing import audit, check_manifold
from tests.testing.options import SEEDS, unshrunk


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
@pytest.mark.parametrize("space", [PreShapeSpace(4, 2), KendallShapeSpace(4, 3)], ids=repr)
@pytest.mark.filterwarnings("error:On .* these were not checked")
def test_our_spaces(space, dtype, seed):
    check_manifold(space, dtype=dtype, seed=seed, settings=unshrunk())


def test_a_sound_part_of_geomstats():
    check_manifold(SPDMatrices(2), axioms=["exp_inverts_log", "membership_is_checked"], settings=unshrunk())


def test_geomstats_own_quotient():
    total = pre_shape.PreShapeSpace(3, 2)
    total.equip_with_group_action("rotations")
    total.equip_with_quotient()
    laws = ["expmap_obeys_gauss_lemma", "sectional_curvature_is_the_spread"]
    geodesics, curvature = audit(total.quotient, axioms=laws, settings=unshrunk(5))
    assert geodesics.status == "passed"
    assert curvature.status == "failed"
    assert curvature.miss == pytest.approx(6, rel=1e-3)  # It gives -2 for 4.
