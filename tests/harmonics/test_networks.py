import math

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from geo_skeleton.datasets import FPHA, NTU
from geo_skeleton.harmonics import local_harmonics
from geo_skeleton.nn import (
    ChannelTopologyGraphConv,
    LocalHarmonics,
    MultiScaleTemporalConv,
    SharedGraphConv,
    skeleton_adjacency,
)
from geo_skeleton.recognition.gcn import STREAMS, UNITS, GraphNetwork, to_stream

PARENTS = (-1, 0, 0, 1, 1)
each_network = pytest.mark.parametrize("units", UNITS)


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def scrambled(module):
    """The initial values hide most of a unit: α is 0 and the norm's scale 1e-6."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return module.double()


def small(**options):
    return GraphNetwork(PARENTS, 4, widths=(8, 8, 16), **options)


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize(
    ("skeleton", "classes", "bodies", "options", "expected"),
    [
        (NTU, 120, 2, {}, (1_462_092, 2_108_322)),
        (NTU, 60, 2, {}, (1_446_672, 2_092_902)),
        (FPHA, 45, 1, {}, (1_437_123, 2_083_353)),
        (NTU, 120, 2, {"features": "lshr"}, (1_481_548, 2_124_706)),
        (NTU, 120, 2, {"features": "lshr", "output": "real_imag"}, (1_508_876, 2_141_090)),
        (NTU, 120, 2, {"features": "lsht", "min_reduced": 1}, (1_462_676, 2_110_370)),
        # Seven more reduced channels in each of the first block's φ, ψ (11 inputs) and ξ (64 outputs).
        (NTU, 120, 2, {"features": "lsht"}, (1_462_676 + 7 * 3 * (2 * 12 + 64), 2_110_370)),
        (FPHA, 45, 1, {"features": "lshr"}, (1_504_107, 2_126_361)),
        (FPHA, 45, 1, {"features": "lshr", "output": "real_imag"}, (1_615_155, 2_169_369)),
    ],
)
def test_parameter_counts(skeleton, classes, bodies, options, expected):
    options = {"joints": skeleton.hand_joints, **options}
    models = [GraphNetwork(skeleton.parents, classes, bodies, units=units, **options) for units in UNITS]
    assert tuple(map(count, models)) == expected


def test_ntu_adjacency():
    a = skeleton_adjacency(NTU.parents)
    assert_close(a.sum((1, 2)), torch.tensor([25.0, 24, 20]))
    assert (a[1, 20, 1], a[2, 1, 20], a[2, 12, 0]) == (1, 0.25, 0.5)


def test_merged_channel_topology_equals_the_equations():
    unit = scrambled(ChannelTopologyGraphConv(3, 6, skeleton_adjacency(PARENTS)))
    x = torch.randn(2, 4, 5, 3, dtype=torch.float64)
    ends, values = unit.ends(x).mean(1).chunk(6, -1), unit.values(x).chunk(3, -1)
    expected = 0
    for s in range(3):
        contrast = torch.tanh(ends[s][:, :, None] - ends[3 + s][:, None])
        topology = unit.adjacency[s, :, :, None] + unit.alpha * unit.refine(contrast).chunk(3, -1)[s]
        expected = expected + torch.einsum("nuvc,ntvc->ntuc", topology, values[s])
    assert_close(unit.convolve(x), expected)


def test_merged_shared_topology_equals_the_equations():
    unit = scrambled(SharedGraphConv(3, 6, 5))
    x = torch.randn(2, 4, 5, 3, dtype=torch.float64)
    expected = sum(
        functional.linear(torch.einsum("ntvc,vw->ntwc", x, a / (a.norm(dim=0) + 1e-4)), weight, bias)
        for a, weight, bias in zip(unit.adjacency, unit.weight.chunk(3, 1), unit.bias, strict=True)
    )
    assert_close(unit.convolve(x), expected)


def test_each_temporal_branch_sees_its_own_frames():
    unit = scrambled(MultiScaleTemporalConv(32)).eval()
    x = torch.randn(16, 11, 1, 32, dtype=torch.float64, requires_grad=True)
    gradients = [torch.autograd.grad(y.sum(), x, retain_graph=True)[0] for y in unit(x)[:, 5].chunk(4, -1)]
    seen = [gradient.abs().sum((0, 2, 3)).nonzero().flatten().tolist() for gradient in gradients]
    assert seen == [[3, 4, 5, 6, 7], [1, 3, 5, 7, 9], [4, 5, 6], [5]]


def test_merged_convolutions_keep_their_own_fan_out():
    spatial, temporal = (
        ChannelTopologyGraphConv(128, 256, skeleton_adjacency(PARENTS)),
        MultiScaleTemporalConv(256),
    )
    for layer, fan_out in [
        (spatial.values, 256),
        (spatial.ends, 16),
        (temporal.reduce[0], 64),
        (temporal.far, 320),
    ]:
        assert layer.weight.std().item() == pytest.approx(math.sqrt(2 / fan_out), rel=0.03)
    assert_close(spatial.norm.weight, torch.full((256,), 1e-6), atol=0, rtol=1e-6)


@each_network
@pytest.mark.parametrize("features", [None, "lshr", "lsht", "power", "lsc"])
def test_an_absent_body_gives_every_parameter_a_finite_gradient(units, features):
    model = small(units=units, features=features, joints=(1, 3, 4), num_bodies=2).double()
    for name, parameter in model.named_parameters():
        if name.endswith("alpha"):  # at zero it cuts φ, ψ and ξ off
            torch.nn.init.ones_(parameter)
    x = torch.randn(3, 7, 2, 5, 3, dtype=torch.float64)
    x[0, :, 1] = 0
    logits = model.eval()(x.requires_grad_())
    logits.square().sum().backward()
    assert x.grad.isfinite().all()
    for name, parameter in model.named_parameters():
        assert parameter.grad.isfinite().all(), name
        assert parameter.grad.any(), name
    assert_close(model(x[1:2]), logits[1:2])


@each_network
def test_the_power_spectrum_alone_makes_an_invariant_network(units):
    model = scrambled(small(units=units, features="power", coordinates=False)).eval()
    x = torch.randn(2, 6, 5, 3, dtype=torch.float64)
    generator = torch.randn(3, 3, dtype=torch.float64)
    assert_close(model(x @ torch.matrix_exp(generator - generator.T) + 5), model(x))


@pytest.mark.parametrize("features", ["lshr", "lsht", "power"])
def test_the_unit_of_length_does_not_matter(features):
    model = scrambled(small(features=features))
    x = 100 * torch.randn(4, 6, 5, 3, dtype=torch.float64)
    assert_close(model(1000 * x), model(x), atol=1e-5, rtol=0)


def test_streams():
    x = torch.tensor([[0.0, 1, 3], [1, 3, 7]]).view(1, 2, 3, 1)
    found = [to_stream(x, stream, (-1, 0, 1)).flatten().tolist() for stream in STREAMS]
    assert found == [[0, 1, 3, 1, 3, 7], [0, 1, 2, 0, 2, 4], [1, 2, 4, 0, 0, 0], [0, 1, 2, 0, 0, 0]]


def test_a_wrong_skeleton_is_refused_with_both_shapes():
    with pytest.raises(ValueError, match=r"\(N, T, 1, 5, 3\), got \(2, 8, 17, 2\)"):
        small()(torch.zeros(2, 8, 17, 2))


def test_the_layer_gives_each_chosen_joint_its_own_features():
    x, joints = torch.randn(2, 6, 3), [4, 1, 2]
    y = LocalHarmonics(6, joints=joints)(x)
    assert y.shape == (2, 6, 3 + 8 * 3)
    assert_close(y[..., :3], x)
    assert_close(y[:, joints, 3:], local_harmonics(x[:, joints]).flatten(-2))
    assert not y[:, [0, 3, 5], 3:].any()


def test_the_controls():
    x = torch.randn(2, 6, 3)
    full = LocalHarmonics(6, joints=[1, 2])(x)
    assert_close(LocalHarmonics(6, joints=[1, 2], coordinates=False)(x), full[..., 3:])
    noisy = LocalHarmonics(6, joints=[1, 2], random=True)
    assert noisy(x).shape == full.shape
    assert (noisy(x) != noisy(x))[:, 1:3, 3:].all()
    assert not noisy(x)[:, 3:, 3:].any()


@pytest.mark.parametrize(
    "options",
    [
        {"joints": [0, 6]},
        {"joints": [1, 1]},
        {"joints": []},
        {"features": "fourier"},
        {"features": "power", "output": "phase"},
        {"max_degree": 0},
    ],
)
def test_the_layer_refuses_bad_options(options):
    with pytest.raises(ValueError, match=next(reversed(options))):
        LocalHarmonics(6, **options)


def test_joints_are_cast_to_the_networks_dtype():
    model, x = small(features="lshr").eval(), torch.randn(2, 4, 5, 3)
    assert_close(model(x.double()), model(x))
