import copy
from itertools import product

import geoopt
import pytest
import torch
from torch.nn import functional

import geo_skeleton as gk
from geo_skeleton.errors import InputError
from geo_skeleton.nn import DML_VARIANTS, GTL_VARIANTS
from geo_skeleton.recognition import E2EGNet, cost, fit

T, K = 13, 6
VARIANTS = [
    *({"gtl": gtl, "dml": dml} for gtl, dml in product(GTL_VARIANTS, DML_VARIANTS)),
    {"gtl": None, "tangent": None, "dml": None},
    {"dml": None},
    {"tangent": None},
    {"tangent": "ladder", "dml": None},
    {"tangent": "transport", "space": "shape"},
    {"tangent": "ladder", "summed": True, "standardize": True},
    {"tangent": None, "space": "shape"},
    {"order": "log-first"},
    {"reference": 5},
    {"reference": "template", "input_norm": True, "differences": True, "head": "pooled"},
    {"compress": True, "head": "pooled"},
    {"space": "invariant"},
    {"helmert": True, "gtl": "nonrigid-constrained"},
    {"head": "action", "gtl_manifold": "stiefel"},
]
every_variant = pytest.mark.parametrize("options", VARIANTS, ids=lambda o: ",".join(map(str, o.values())))


def motion(*shape):
    return torch.randn(K, 3) + 0.3 * torch.randn(*shape, K, 3)


def sensitive(network):
    """A new head barely reacts to its input, which would let any tolerance pass."""
    with torch.no_grad():
        network.head[0].weight *= 20
    return network.eval()


@every_variant
def test_logits_ignore_the_batch_translation_and_scale(options):
    network, x = sensitive(E2EGNet(T, K, 3, **options)), motion(5, T)
    logits = network(x)
    assert logits.std(0).max() > 1e-3
    torch.testing.assert_close(torch.cat([network(one[None]) for one in x]), logits)
    torch.testing.assert_close(network(x[[3, 0]]), logits[[3, 0]])
    moved = (x + torch.randn(5, T, 1, 3)) * 10 ** (6 * torch.rand(5, T, 1, 1) - 3)
    torch.testing.assert_close(network(moved), logits)


@pytest.mark.parametrize(("gtl", "tangent"), list(product(GTL_VARIANTS, ("log", "ladder"))))
def test_the_invariant_form_ignores_rotation(gtl, tangent):
    network = sensitive(E2EGNet(T, K, 3, gtl=gtl, tangent=tangent, space="invariant")).double()
    x = motion(3, T).double()
    turned = x @ gk.SpecialOrthogonal(3).random(3, T, 3, 3, dtype=torch.float64)
    torch.testing.assert_close(network(turned), network(x))
    plain = sensitive(E2EGNet(T, K, 3, gtl=gtl, tangent=tangent)).double()
    assert (plain(turned) - plain(x)).abs().max() > 1e-3


@every_variant
def test_a_still_subject_a_dropped_frame_and_an_absent_body_stay_finite(options):
    network, x = E2EGNet(T, K, 3, num_bodies=2, **{"gtl_spread": 0.0} | options), motion(4, T, 2)
    x[0] = x[0, 0].clone()
    x[1, 0] = x[1, 7] = x[2, :, 1] = 0
    logits = network(x.requires_grad_())
    gradients = torch.autograd.grad(logits.square().sum(), [x, *network.parameters()])
    assert all(part.isfinite().all() for part in (logits, *gradients))
    features = network.features(x)
    assert not features[2, 1].any()
    torch.testing.assert_close(features[3], network.features(x[3:])[0])


def test_compression_takes_the_root_of_each_joints_offset_from_its_mean():
    network, x = E2EGNet(T, K, 3, compress=True).double(), motion(2, T).double()
    seen = []
    network.head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    network(x)
    offsets = network.features(x)[:, 0]
    offsets = offsets - offsets.mean(1, keepdim=True)
    expected = offsets / offsets.norm(dim=-1, keepdim=True).sqrt()
    torch.testing.assert_close(seen[0], expected.flatten(2), atol=0, rtol=1e-3)


@pytest.mark.parametrize("gtl", ["rigid-constrained", "nonrigid-constrained"])
@pytest.mark.parametrize(("manifold", "optimizer"), [("so", "adam"), ("so", "sgd"), ("stiefel", "adam")])
def test_rotations_are_still_rotations_after_training(motions, quick, gtl, manifold, optimizer):
    recipe = quick.with_settings(
        gtl=gtl, gtl_manifold=manifold, gtl_spread=0.0, optimizer=optimizer, learning_rate=0.05, epochs=5
    )
    weight = copy.deepcopy(fit(motions, recipe).model).gtl.weight
    assert isinstance(weight, geoopt.ManifoldParameter)
    identity = torch.eye(3).expand_as(weight)
    assert (weight - identity).abs().max() > 1e-4
    torch.testing.assert_close(weight.mT @ weight, identity)
    assert (weight.det() > 0).all()


@pytest.mark.parametrize(("kind", "frames"), [("clinical", 20), ("clinical", 23), ("action", 30)])
def test_heads_equal_the_papers_layers_in_torch(kind, frames):
    head, x = (
        E2EGNet(frames, K, 3, head=kind).head.eval(),
        (3 * torch.randn(5, frames, 3 * K)).requires_grad_(),
    )
    h = functional.conv1d(x.mT, head[0].weight, head[0].bias, stride=2).relu()
    if kind == "action":
        h = functional.conv1d(h, head[2].weight[..., None], head[2].bias, stride=2).relu()
    expected = head[-5:](head[-6].lstm(functional.max_pool1d(h, 2).mT)[0])
    torch.testing.assert_close(head(x), expected)
    leaves, seed = [x, *head.parameters()], torch.randn(5, 3)
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, seed) for y in (head(x), expected)))
    assert head(x.detach().index_fill(1, torch.tensor([2]), torch.nan)).isnan().all()


@pytest.mark.parametrize("head", ["clinical", "action", "pooled"])
def test_hessian_vector_products_are_right_in_float32(head):
    single, x = sensitive(E2EGNet(T, K, 3, head=head)), motion(4, T)
    direction = torch.randn_like(x)

    def product(network, x):
        return torch.autograd.functional.hvp(lambda x: network(x).logsumexp(1).sum(), x, direction.to(x))[1]

    exact = product(copy.deepcopy(single).double(), x.double())
    assert (product(single, x) - exact).norm() < 1e-4 * exact.norm()


@pytest.mark.parametrize("space", ["pre-shape", "shape"])
def test_summed_steps_of_a_geodesic_are_its_log_map(space):
    ends = motion(2).double()
    x = gk.KendallShapeSpace(K, 3).geodesic(torch.linspace(0, 1, T).double(), *ends)[None]
    options = {"gtl": None, "dml": None, "space": space}
    summed = E2EGNet(T, K, 3, tangent="transport", summed=True, **options).double()
    torch.testing.assert_close(summed.features(x), E2EGNet(T, K, 3, **options).double().features(x))


def test_the_baseline_in_shape_space_ignores_each_later_frames_rotation():
    network, x = E2EGNet(T, K, 3, gtl=None, tangent=None, dml=None, space="shape"), motion(2, T)
    turned = torch.cat([x[:, :1], x[:, 1:] @ gk.SpecialOrthogonal(3).random(2, T - 1, 3, 3)], 1)
    torch.testing.assert_close(network.features(turned), network.features(x))
    torch.testing.assert_close(network.features(x).square().sum((-2, -1)), torch.ones(2, 1, T))


@pytest.mark.parametrize("input_norm", [False, True])
def test_a_standardised_network_ignores_the_unit_of_its_features(input_norm):
    x, logits = motion(6, T), []
    for gain in 1, 1e-4:
        torch.manual_seed(0)
        network = E2EGNet(T, K, 3, tangent="ladder", standardize=True, input_norm=input_norm, gain=gain)
        network.calibrate(x)
        logits.append(network(x))
    torch.testing.assert_close(*logits)


def test_size_and_work_of_the_clinical_network():
    found = cost(E2EGNet(150, 22, 2), torch.randn(1, 150, 22, 3), repeats=1)
    assert found.parameters == 150 * 9 + 1 + 199 * 128 + 2 * 48 * (128 + 12 + 2) + 889 * 32 + 33 * 2
    assert found.flops == 2 * (74 * 198 * 128 + 37 * 2 * 48 * 140 + 888 * 32 + 32 * 2)


def test_a_wrong_shape_is_given_beside_the_right_one():
    with pytest.raises(InputError, match=r"\(N, 13, 25, 3\), got \(1, 13, 17, 2\)"):
        E2EGNet(T, 25, 3)(torch.ones(1, T, 17, 2))
    assert E2EGNet(T, K, 3)(motion(0, T)).shape == (0, 3)
