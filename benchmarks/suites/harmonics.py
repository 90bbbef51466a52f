"""Local spherical harmonics and the graph networks, in float32.

The training batch is FPHA's: 25 sequences of 64 frames of 21 joints, or 705,600 pairs of joints.

- For LSHR, e3nn and sphericart get the least work that they could: the differences of the joints and
  their real harmonics. Turning those into the paper's complex formats is not charged to them.
- The SciPy route is that of the paper's code with its angles the right way round: NumPy angles, one
  `sph_harm_y` call for each order, and the magnitude.
- For LSHT and the power spectrum, sphericart's harmonics are weighted and summed in torch. LSC is set
  beside `atan2` in torch.
- "Share of a step" sets the features of a batch beside one SGD step of the network that uses them.
  20 times faster means 5%. Both grow in proportion to the batch, which here is five sequences.
- The plain spatial units compute the same function from the same weights as the papers write it: channels
  first, a convolution for each subset, and `einsum`.
"""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO

import numpy as np
import torch
from scipy.special import sph_harm_y
from torch import Tensor
from torch.nn import functional

from benchmarks.cell import Call, Cell
from geo_skeleton import harmonics, nn
from geo_skeleton.cli import main
from geo_skeleton.datasets import FPHA, NTU
from geo_skeleton.recognition import GraphNetwork

_BATCH, _HAND = "25×64×21 joints", "one hand"


def _pairs(x: Tensor) -> Tensor:
    return x[..., :, None, :] - x[..., None, :, :]


def _libraries(degrees: range) -> dict[str, Callable[[Tensor], Tensor]]:
    """Real orthonormal harmonics of (n, 3) vectors. sphericart always starts from degree 0."""
    import sphericart
    from e3nn import o3

    calculator = sphericart.SphericalHarmonics(degrees[-1])
    return {
        "e3nn": o3.SphericalHarmonics(list(degrees), normalize=True, normalization="integral"),
        "sphericart": lambda v: torch.from_numpy(calculator.compute(v.numpy())),
    }


def _scipy(vectors: Tensor, degrees: range) -> np.ndarray:
    x, y, z = np.moveaxis(vectors.numpy(), -1, 0)
    polar, azimuth = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    return np.stack([sph_harm_y(n, m, polar, azimuth) for n in degrees for m in range(-n, n + 1)], -1)


def _plain_lsc(x: Tensor) -> Tensor:
    dx, dy, dz = _pairs(x).unbind(-1)
    return torch.stack([torch.atan2(torch.hypot(dx, dy), dz), torch.atan2(dy, dx) % (2 * math.pi)], -1)


def _plain_sums(real_harmonics: Callable[[Tensor], Tensor], x: Tensor, axes: int) -> Tensor:
    """Weighted by the length of the first `axes` coordinates: 2 gives r sin(polar), and 3 gives r."""
    d = _pairs(x)
    values = real_harmonics(d.view(-1, 3)).view(*d.shape[:-1], 9).nan_to_num_()
    return (d[..., :axes].norm(dim=-1).unsqueeze(-2) @ values).squeeze(-2)


def _plain_lsht(real_harmonics: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    sums = _plain_sums(real_harmonics, x, 2)
    return torch.hypot(sums[..., 1:], sums[..., [3, 2, 1, 8, 7, 6, 5, 4]]) / math.sqrt(2)


def _plain_power(real_harmonics: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    bands = _plain_sums(real_harmonics, x, 3)[..., 1:].split([3, 5], -1)
    return torch.stack([band.norm(dim=-1) for band in bands], -1)


def _with_backward(function: Callable[[Tensor], Tensor], x: Tensor) -> Call:
    x = x.clone().requires_grad_()
    cotangent = torch.ones_like(function(x))
    return lambda: function(x).backward(cotangent)


def _floor(x: Tensor, ours: Callable[[Tensor], Tensor]) -> Call:
    result = ours(x)
    return lambda: (x.sum(), torch.ones_like(result))


def _feature_cells(case: str, x: Tensor) -> Iterator[Cell]:
    degrees = range(1, 3)
    libraries = _libraries(degrees)
    direct = {name: partial(lambda f: f(_pairs(x).view(-1, 3)), f) for name, f in libraries.items()}
    scipy = {"SciPy": lambda: torch.from_numpy(np.abs(_scipy(_pairs(x), degrees)))}
    targets = {"e3nn": 5.0, "sphericart": 2.0, "SciPy": 100.0} if case == _BATCH else {}
    lshr, real = harmonics.local_harmonics, partial(harmonics.local_harmonics, output="real_imag")
    lsht, power = harmonics.local_harmonic_transform, harmonics.local_power_spectrum
    yield Cell("LSHR, magnitude", case, partial(lshr, x), direct | scipy, _floor(x, lshr), targets)
    yield Cell("LSHR, real and imaginary", case, partial(real, x), direct, _floor(x, real))
    e3nn = {"e3nn": _with_backward(lambda x: libraries["e3nn"](_pairs(x)), x)}
    yield Cell("LSHR, with backward", case, _with_backward(lshr, x), e3nn)
    for name, ours, peer, plain in [
        ("LSC", harmonics.local_spherical_coordinates, "torch", _plain_lsc),
        ("LSHT", lsht, "sphericart", partial(_plain_lsht, libraries["sphericart"])),
        ("power spectrum", power, "sphericart", partial(_plain_power, libraries["sphericart"])),
    ]:
        yield Cell(name, case, partial(ours, x), {peer: partial(plain, x)}, _floor(x, ours))
    layer = nn.LocalHarmonics(x.shape[-2])
    yield Cell("LocalHarmonics layer", case, partial(layer, x), direct, _floor(x, layer))


def _harmonic_cell(count: int, degree: int) -> Cell:
    vectors, degrees = torch.randn(count, 3), range(degree + 1)
    ours = partial(harmonics.spherical_harmonics, max_degree=degree)
    peers: dict[str, Call] = {
        f"{name} (real)": partial(f, vectors) for name, f in _libraries(degrees).items()
    }
    peers["SciPy"] = partial(_scipy, vectors, degrees)
    case = f"{count:,} vectors, degree {degree}"
    return Cell("spherical_harmonics", case, partial(ours, vectors), peers, _floor(vectors, ours))


def _step_cell(units: str, name: str) -> Cell:
    network = GraphNetwork(FPHA.parents, 45, units=units, features="lshr")
    optimizer = torch.optim.SGD(network.parameters(), 1e-3, 0.9, nesterov=True, weight_decay=4e-4, fused=True)
    x, labels = torch.randn(5, 64, 21, 3), torch.arange(5)

    def step() -> None:
        optimizer.zero_grad()
        functional.cross_entropy(network(x), labels).backward()
        optimizer.step()

    ours = partial(network.harmonics, x)
    return Cell(
        "LSHR's share of a step", f"{name}, 5×64×21 joints", ours, {"step": step}, speedup={"step": 20}
    )


def _conv(x: Tensor, weight: Tensor, bias: Tensor, part: int = 0, parts: int = 1) -> Tensor:
    return functional.conv2d(x, weight.chunk(parts)[part][..., None, None], bias.chunk(parts)[part])


def _plain_ctr(unit: nn.ChannelTopologyGraphConv, x: Tensor) -> Tensor:
    def subset(s: int) -> Tensor:
        p, q = (_conv(x, *unit.ends.parameters(), part, 6).mean(2) for part in (s, 3 + s))
        refined = _conv(torch.tanh(p[..., None] - q[..., None, :]), *unit.refine.parameters(), s, 3)
        values = _conv(x, *unit.values.parameters(), s, 3)
        return torch.einsum("ncuv,nctv->nctu", unit.adjacency[s] + unit.alpha * refined, values)

    return subset(0) + subset(1) + subset(2)


def _plain_shared(unit: nn.SharedGraphConv, x: Tensor) -> Tensor:
    subsets = zip(unit.adjacency, unit.weight.chunk(3, 1), unit.bias, strict=True)
    first, second, third = (_conv(x @ (a / (a.norm(dim=0) + 1e-4)), *affine) for a, *affine in subsets)
    return first + second + third


def _unit_cells(batch: int) -> Iterator[Cell]:
    x, case = torch.randn(batch, 64, 25, 64), f"{batch}×64×25 joints, 64 channels"
    first = x.permute(0, 3, 1, 2).contiguous()
    for unit, plain in [
        (nn.ChannelTopologyGraphConv(64, 64, nn.skeleton_adjacency(NTU.parents)), _plain_ctr),
        (nn.SharedGraphConv(64, 64, 25), _plain_shared),
    ]:
        peers = {"plain torch": _with_backward(partial(plain, unit), first)}
        yield Cell(f"{type(unit).__name__}, with backward", case, _with_backward(unit.convolve, x), peers)
    for temporal in (nn.MultiScaleTemporalConv(64), nn.TemporalConv(64)):
        name = f"{type(temporal).__name__}, with backward"
        yield Cell(name, case, _with_backward(temporal, x), floor=x.clone)


def _command() -> None:
    settings = ["--set", "epochs=1", "--set", "num_frames=8", "--set", "widths=16,32"]
    with tempfile.TemporaryDirectory() as out, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        assert main(["harmonics", "--study", "features", "--out", out, *settings]) == 0


def cells() -> Iterator[Cell]:
    torch.manual_seed(0)
    yield from _feature_cells(_HAND, torch.randn(21, 3))
    yield from _feature_cells(_BATCH, torch.randn(25, 64, 21, 3))
    for count, degree in (100, 2), (500_000, 2), (10_000, 12):
        yield _harmonic_cell(count, degree)
    yield _step_cell("ctr", "CTR-GCN")
    yield _step_cell("baseline", "baseline")
    yield from _unit_cells(1)
    yield from _unit_cells(16)
    yield Cell("geo-skeleton harmonics", "ten small networks, one epoch, synthetic", _command, once=True)
