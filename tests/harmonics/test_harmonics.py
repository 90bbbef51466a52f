import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.special import sph_harm_y
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

from geo_skeleton._fuse import Fused
from geo_skeleton.harmonics import (
    OUTPUTS,
    local_coordinates,
    local_harmonic_transform,
    local_harmonics,
    local_power_spectrum,
    local_spherical_coordinates,
    spherical_harmonics,
)

FEATURES = {
    **{f"lshr-{name}": lambda x, name=name: local_harmonics(x, 2, name) for name in OUTPUTS},
    "lsc": local_spherical_coordinates,
    "lsht": local_harmonic_transform,
    "power": local_power_spectrum,
}
each_feature = pytest.mark.parametrize("feature", FEATURES.values(), ids=FEATURES)
seeds = st.integers(0, 2**32 - 1)


def normal(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def angles_of(v):
    x, y, z = np.moveaxis(np.asarray(v), -1, 0)
    return np.arctan2(np.hypot(x, y), z), np.arctan2(y, x) % (2 * np.pi)


def by_scipy(v, degrees):
    values = [sph_harm_y(n, m, *angles_of(v)) for n in degrees for m in range(-n, n + 1)]
    return torch.from_numpy(np.stack(values, -1))


def turn(x, rotation):
    return x @ torch.from_numpy(rotation.as_matrix())


def close(a, b, atol=1e-12):
    assert_close(a, b, atol=atol, rtol=0)


@pytest.mark.parametrize("degree", [0, 1, 2, 12])
def test_harmonics_match_scipy(degree):
    awkward = [[0, 0, 1], [0, 0, -2], [1e-9, 0, 1], [1e-9, -1e-9, -1], [-1, 0, 0], [0, 3, 0]]
    v = torch.cat([normal(500, 3), torch.tensor(awkward, dtype=torch.float64)])
    expected = by_scipy(v, range(degree + 1))
    close(spherical_harmonics(v, degree), expected)
    if degree <= 2:
        close(spherical_harmonics(v.float(), degree), expected.to(torch.complex64), 1e-6)


def test_high_degrees_keep_the_addition_theorem():
    top = spherical_harmonics(normal(20, 3), 40)[:, 40**2 :]
    close(top.abs().square().sum(-1), torch.full((20,), 81 / (4 * np.pi), dtype=torch.float64), 1e-11)


def test_harmonics_are_smooth_at_the_poles():
    v = torch.cat([normal(2, 3), torch.tensor([[0, 0, 1.0], [0, 0, -2.0]])]).requires_grad_()
    assert gradcheck(lambda v: spherical_harmonics(v, 12), v, fast_mode=True)
    assert gradcheck(lambda v: spherical_harmonics(v, 2), v)
    assert gradgradcheck(lambda v: spherical_harmonics(v, 2), v, fast_mode=True)


def test_the_zero_vector_keeps_only_the_constant():
    values = spherical_harmonics(torch.zeros(3, dtype=torch.float64), 2)
    close(values, torch.tensor([(4 * np.pi) ** -0.5] + [0] * 8, dtype=torch.complex128))


def test_features_match_their_definitions():
    x = normal(2, 5, 3)
    d = local_coordinates(x)
    close(d[1, 3, 0], x[1, 3] - x[1, 0])
    y = by_scipy(d, [1, 2]) * (1 - torch.eye(5))[..., None]
    polar, azimuth = map(torch.from_numpy, angles_of(d))
    close(local_spherical_coordinates(x), torch.stack([polar, azimuth], -1))
    parts = {
        "real": y.real,
        "imag": y.imag,
        "magnitude": y.abs(),
        "phase": torch.atan2(y.imag + 0, y.real + 0),
    }
    for output in OUTPUTS:
        close(local_harmonics(x, 2, output), torch.cat([parts[name] for name in output.split("_")], -1))
    weighted = d.norm(dim=-1, keepdim=True) * y.conj()
    close(local_harmonic_transform(x), (weighted * polar.sin()[..., None]).sum(-2).abs())
    bands = weighted.sum(-2).split([3, 5], -1)
    close(local_power_spectrum(x), torch.stack([band.norm(dim=-1) for band in bands], -1))


def test_the_polar_axis_keeps_the_frame_right_handed():
    v = normal(7, 3)
    close(spherical_harmonics(v, 2, polar_axis="y"), spherical_harmonics(v[:, [2, 0, 1]], 2))
    close(spherical_harmonics(v, 2, polar_axis=0), spherical_harmonics(v[:, [1, 2, 0]], 2))


@each_feature
def test_gradcheck(feature):
    assert gradcheck(feature, normal(4, 3).requires_grad_())


@each_feature
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_poles_and_coincident_joints_give_finite_gradients(feature, dtype):
    awkward = torch.tensor([[0, 0, 0], [0, 0, 0], [0, 0, 1], [0, 0, -1], [1, 0, 0]], dtype=dtype)
    x = torch.stack([awkward, torch.zeros_like(awkward)]).requires_grad_()
    values = feature(x)
    assert values.dtype == dtype
    assert values.isfinite().all()
    assert not values[1].any()
    assert values.ndim == 3 or not values[0, :2, :2].any()
    assert torch.autograd.grad(values.sum(), x)[0].isfinite().all()


@each_feature
def test_a_missing_joint_spoils_only_its_own_skeleton(feature):
    x = normal(3, 4, 3)
    clean = feature(x)
    x[1, 2, 0] = torch.nan
    assert feature(x)[1, 2].isnan().all()
    close(feature(x)[::2], clean[::2])


@each_feature
def test_empty_batches_and_other_devices(feature):
    shape = feature(normal(4, 3)).shape
    assert feature(normal(0, 2, 4, 3)).shape == (0, 2, *shape)
    # The meta device refuses any constant that was made on the CPU.
    assert feature(normal(2, 4, 3).to("meta")).shape == (2, *shape)


@each_feature
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(feature):
    x = normal(3, 5, 3)
    close(feature(x.cuda()).cpu(), feature(x))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_extreme_units_in_float32(scale):
    x = normal(5, 3).float()
    close(local_harmonics(x * scale), local_harmonics(x), 1e-5)
    for feature in (local_harmonic_transform, local_power_spectrum):
        close(feature(x * scale) / scale, feature(x), 1e-5)


@each_feature
def test_subnormal_distances_stay_finite(feature):
    assert feature(1e-42 * normal(5, 3).float()).isfinite().all()


@each_feature
def test_the_kernels_agree_with_the_formulas_on_tensors(feature, monkeypatch):
    """Other devices take the second path."""
    x = torch.cat(
        [normal(3, 3), torch.tensor([[0, 0, 0], [0, 0, 0], [0, 0, 1], [-1, 0, 0]])]
    ).requires_grad_()

    def value_and_gradient():
        value = feature(x)
        return value, *torch.autograd.grad(value, x, normal(*value.shape))

    compiled = value_and_gradient()
    monkeypatch.setattr(Fused, "launch", lambda *_: None)
    close(value_and_gradient(), compiled, 1e-10)


@each_feature
@given(seeds)
def test_every_feature_is_invariant_under_translation(feature, seed):
    x = normal(6, 3, seed=seed)
    close(feature(x[1:] + 3 * x[0]), feature(x[1:]), 1e-10)


@pytest.mark.parametrize("feature", [local_harmonics, local_harmonic_transform])
@given(seeds, st.floats(-np.pi, np.pi), st.sampled_from("xyz"))
def test_magnitudes_are_invariant_under_turns_about_the_polar_axis(feature, seed, angle, axis):
    x = normal(5, 3, seed=seed)
    turned = turn(x, Rotation.from_euler(axis, angle))
    close(feature(turned, polar_axis=axis), feature(x, polar_axis=axis))


@pytest.mark.parametrize("feature", [local_harmonics, local_harmonic_transform])
@given(seeds, st.floats(0.3, 2.8), st.sampled_from("xy"))
def test_magnitudes_are_not_invariant_under_tilts(feature, seed, angle, axis):
    x = normal(8, 3, seed=seed)
    upright, tilted = feature(x), feature(turn(x, Rotation.from_euler(axis, angle)))
    assert (tilted - upright).norm() > 0.05 * upright.norm()


@given(seeds, st.integers(1, 3))
def test_the_power_spectrum_is_invariant_under_every_rotation(seed, degree):
    x = normal(6, 3, seed=seed)
    close(local_power_spectrum(turn(x, Rotation.random(rng=seed)), degree), local_power_spectrum(x, degree))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: local_harmonics(torch.zeros(3, 25)), ValueError, r"\(\.\.\., V, 3\), got \(3, 25\)"),
        (lambda: local_harmonics(torch.zeros(3)), ValueError, "V, 3"),
        (lambda: local_harmonics(torch.zeros(5, 3, dtype=torch.int64)), TypeError, "int64"),
        (lambda: spherical_harmonics(np.zeros(3), 2), TypeError, "ndarray"),
        (lambda: local_harmonics(torch.zeros(5, 3), 0), ValueError, "max_degree"),
        (lambda: spherical_harmonics(torch.zeros(3), 1.5), ValueError, "max_degree"),
        (lambda: local_harmonics(torch.zeros(5, 3), 2, "abs"), ValueError, "magnitude"),
        (lambda: local_harmonics(torch.zeros(5, 3), polar_axis="up"), ValueError, "polar_axis"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_torch_compile_agrees():
    x = normal(4, 3).requires_grad_()
    eager, compiled = local_harmonics(x), torch.compile(local_harmonics, backend="aot_eager")(x)
    close(compiled, eager)
    close(*(torch.autograd.grad(y.sum(), x) for y in (compiled, eager)))


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@each_feature
def test_both_paths_agree_on_a_bad_joint(feature, value, monkeypatch):
    x = normal(3, 4, 3)
    x[0, 1, 0] = x[1, 1, 1] = x[2, 1, 2] = value
    compiled = feature(x)
    monkeypatch.setattr(Fused, "launch", lambda *_: None)
    torch.testing.assert_close(compiled, feature(x), equal_nan=True)


@pytest.mark.parametrize("compiled", [True, False])
@each_feature
def test_autocast_changes_nothing(feature, compiled, monkeypatch):
    if not compiled:
        monkeypatch.setattr(Fused, "launch", lambda *_: None)
    x = normal(2, 4, 3).float()
    expected = feature(x)
    with torch.autocast("cpu"):
        torch.testing.assert_close(feature(x), expected, rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:`torch.jit.trace")
@each_feature
def test_a_trace_is_right_on_other_data(feature):
    traced, x = torch.jit.trace(lambda x: feature(x), normal(2, 4, 3)), normal(3, 5, 3, seed=1)
    x[0, 0], x[1, 1] = torch.nan, x[1, 0]
    torch.testing.assert_close(traced(x), feature(x), equal_nan=True)


@pytest.mark.parametrize("scale", [1e-10, 1, 1e10])
@each_feature
def test_second_derivatives_in_float32(feature, scale):
    def product(x):
        return torch.autograd.functional.vhp(lambda x: feature(x).sum(), x, normal(5, 3, seed=1).to(x))[1]

    x = (scale * normal(5, 3)).float()
    expected = product(x.double())
    assert (product(x) - expected).norm() <= 1e-5 * expected.norm() + 1e-30
