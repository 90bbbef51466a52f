"""High-precision oracle for size-and-shape, and for both spaces modulo reflections.

Usage: python make_quotient_cases.py SEED OUT.json        (needs numpy, scipy, mpmath)

It follows make_kendall_cases.py, but x and y have any size, and v and w are any matrices, which are made
horizontal and orthonormal. `exp` is of 0.7 v times the size of the point. Size-and-shape is transported
along the true chord between the two configurations, where the library moves to their pre-shapes.
"""

import json
import sys

import make_kendall_cases as kendall
import mpmath as mp
import numpy as np
from make_kendall_cases import ZERO, as_array, centre, dot, f64, lift, norm, sylvester, unit

SPACES = {"sized": (True, False), "sized_reflections": (True, True), "reflections": (False, True)}
OPS = ["dist", "aligned", "log", "exp", "transp", "sectional_curvature"]


def width(x):
    """The least extent of a centred configuration, as a share of its size."""
    return mp.sqrt(abs(min(kendall.eig(unit(x).T @ unit(x))[0])))


def fit(x, y, reflections):
    """(R, whether y @ R is unique, whether R stays so when the input is rounded to float32)."""
    if not reflections:
        turn, gap = kendall.procrustes(unit(x), unit(y))
        return turn, gap > kendall.TIE, gap > kendall.TIE
    u, s, vt = mp.svd_r(mp.matrix((unit(y).T @ unit(x)).tolist()))
    least = min(width(x), width(y))
    unique = least > kendall.TIE and min(s) > 1e-6 * width(x) * width(y)
    return as_array(u) @ as_array(vt), unique, unique and least > 1e-6


def solve(sized, reflections, x, y, v, w, digits=42):
    """Expected values, or None where they are not unique."""
    x, y = (centre(a) if sized else kendall.preshape(a) for a in (x, y))

    def horizontal(a):
        a = centre(a) if sized else kendall.tangent(x, a)
        return a - x @ sylvester(x, x.T @ a - a.T @ x)

    v, w = unit(horizontal(v)), horizontal(w)
    w = unit(w - v * dot(v, w))
    turn, unique, steady = fit(x, y, reflections)
    aligned, step = y @ turn, v * mp.mpf("0.7") * norm(x)
    out = dict.fromkeys(OPS)
    out["dist"], log = (norm(aligned - x), aligned - x) if sized else kendall.sphere_log(x, aligned)
    if unique:
        out["aligned"], out["log"] = aligned, log
    if kendall.pair_sum(unit(x)) > ZERO:
        out["exp"] = x + step if sized else kendall.sphere_exp(x, step)
        out["sectional_curvature"] = (not sized) + 3 * norm(x @ sylvester(x, w.T @ v - v.T @ w)) ** 2
        if steady:
            moved = (
                kendall.along_chord(x, log, v, digits) if sized else kendall.transport(x, aligned, v, digits)
            )
            out["transp"] = t = moved @ turn.T
            assert max(abs(norm(t) - 1), norm(y.T @ t - t.T @ y) / norm(y)) < 10.0 ** (6 - digits)
    return out, v, w


def sensitivity(space, inputs, out, rng, draws=2):
    eps, worst = mp.mpf("1e-20"), {op: 0.0 for op in OPS if out[op] is not None}
    for _ in range(draws):
        nudged = [a * (lift(rng.choice([-1.0, 1.0], a.shape)) * eps + 1) for a in inputs]
        moved = solve(*space, *nudged, digits=25)[0]
        for op in worst:
            worst[op] = max(worst[op], float(f"{float(kendall.size(moved[op] - out[op]) / eps):.3g}"))
    return worst


def pairs(rng):
    """Yield (name, x, y) in float64. Half of the pairs fit best with a mirror."""

    def posed(x, size=1.0, mirror=False):
        turn = np.linalg.qr(rng.normal(size=(x.shape[1],) * 2))[0]
        turn[:, 0] *= np.sign(np.linalg.det(turn)) * (-1 if mirror else 1)
        x = x - x.mean(0)
        return size * (x / np.linalg.norm(x)) @ turn

    def similar(k, axes, change=0.4, sizes=(1.3, 0.8), mirror=True):
        x = rng.normal(size=(k, len(axes)))
        y = x + change * rng.normal(size=x.shape)
        return posed(x * axes, sizes[0]), posed(y * axes, sizes[1], mirror)

    yield "generic_2d", *similar(5, [1, 1], 3, mirror=False)
    yield "generic_3d", *similar(6, [1, 1, 1], 3, mirror=False)
    yield "mirrored_2d", *similar(5, [1, 1])
    yield "mirrored_3d", *similar(6, [1, 1, 1])
    yield "mirrored_4d", *similar(6, [1, 1, 1, 1])
    yield "near_1e-9", *similar(6, [1, 1, 1], 1e-9, (2, 2), mirror=False)
    yield "near_1e-9_mirrored", *similar(6, [1, 1, 1], 1e-9, (2, 2))
    yield "unit_1e-6", *similar(6, [1, 1, 1], sizes=(1e-6, 2e-6), mirror=False)
    yield "unit_1e6", *similar(6, [1, 1, 1], sizes=(2e6, 1e6))
    yield "sizes_1_to_100", *similar(5, [1, 1, 1], sizes=(1, 100), mirror=False)
    yield "thin_1e-2", *similar(6, [1, 1e-2, 6e-3], mirror=False)
    yield "thin_1e-4", *similar(6, [1, 1e-4, 6e-5], mirror=False)
    yield "thin_1e-4_mirrored", *similar(6, [1, 1e-4, 6e-5])
    yield "thin_1e-3_to_generic", similar(6, [1, 1e-3, 6e-4])[0], posed(rng.normal(size=(6, 3)), 2)
    for t in ("1e-4", "1e-9"):
        yield f"thin_{t}_2d_mirrored", *similar(5, [1, float(t)])
        yield f"flat_{t}_mirrored", *similar(6, [1, 0.7, float(t)])
    yield "thin_1e-9_2d", *similar(5, [1, 1e-9], mirror=False)
    yield "flat_1e-9", *similar(6, [1, 0.7, 1e-9], mirror=False)
    yield "planar", *similar(6, [1, 1, 0])
    line = rng.normal(size=(6, 1)) * [1, 2, -2]
    yield "collinear_to_generic", line, posed(rng.normal(size=(6, 3)))


def main(seed, path):
    rng, noise = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    cases = []
    for name, x, y in pairs(rng):
        vectors = lift(rng.normal(size=(2, *x.shape)))
        case = {"name": name, "x": x.tolist(), "y": y.tolist()}
        for label, space in SPACES.items():
            inputs = [lift(x), lift(y), *vectors]
            out, *inputs[2:] = solve(*space, *inputs)
            case[label] = {
                "v": f64(inputs[2]),
                "w": f64(inputs[3]),
                "expected": {op: f64(out[op]) for op in OPS},
                "sensitivity": sensitivity(space, inputs, out, noise),
            }
        cases.append(case)
        print(name, flush=True)
    with open(path, "w") as f:
        json.dump(
            {"seed": seed, "digits": mp.mp.dps, "cases": cases}, f, separators=(",", ":"), allow_nan=False
        )


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
