"""Sensitivities of the reference derivatives, as make_kendall_cases.py defines those of the values.

Usage, in this folder: python make_derivative_sensitivities.py        (needs numpy, scipy, mpmath)

The derivatives are recomputed by central differences in 60 digits and checked against the stored ones.
"""

import json
from pathlib import Path

import mpmath as mp
import numpy as np
from make_kendall_cases import lift, preshape, procrustes, size, sphere_log

STEP, NUDGE = mp.mpf("1e-18"), mp.mpf("1e-20")


def derivatives(x, y, dx, dy):
    def values(t):
        a, b = preshape(x + dx * t), preshape(y + dy * t)
        angle, log = sphere_log(a, b @ procrustes(a, b)[0])
        return log, angle**2

    return [(ahead - behind) / (2 * STEP) for ahead, behind in zip(values(STEP), values(-STEP), strict=True)]


def main():
    rng, result = np.random.default_rng(1), {}
    stored = json.loads(Path("kendall_derivatives.json").read_text())
    for case in json.loads(Path("kendall_cases.json").read_text())["cases"]:
        known = stored[case["name"]]
        if known["dlog"] is None:
            continue
        inputs = [lift(np.array(a)) for a in (case["x"], case["y"], known["dx"], known["dy"])]
        exact = derivatives(*inputs)
        draws = [
            derivatives(*(a * (lift(rng.choice([-1.0, 1.0], a.shape)) * NUDGE + 1) for a in inputs))
            for _ in range(4)
        ]
        result[case["name"]] = {}
        for n, name in enumerate(["dlog", "ddist2"]):
            worst = float(max(size(draw[n] - exact[n]) for draw in draws) / NUDGE)
            assert size(exact[n] - lift(np.array(known[name]))) < 4e-15 * (1 + worst), case["name"]
            result[case["name"]][name] = float(f"{worst:.3g}")
    Path("derivative_sensitivities.json").write_text(json.dumps(result, indent=0))


if __name__ == "__main__":
    main()
