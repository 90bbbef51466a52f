"""Shapes, dtypes and side effects, for every method of tensors."""

import math
from collections.abc import Callable, Iterator

import geoopt
import torch
from torch import Tensor

from .._law import Laws
from .._probe import Claim, Probe
from .._subject import SIGNATURES, describe

laws = Laws()


def _calls(p: Probe) -> Iterator[tuple[str, list[Tensor], list[Tensor]]]:
    """Each method that the manifold has, with its time and its other arguments, away from any tie."""
    end = p.call(p.first("retr", "expmap"), p.x, p.short)
    for name, (kinds, _) in SIGNATURES.items():
        if inputs := p.inputs(name, end):
            yield name, [p.t.new_tensor(0.375)][: kinds.count("t")], inputs


#: Ways to put an item into a batch, with the leading axes that the result must then have.
_BATCHES: dict[str, tuple[Callable[[int, Tensor, Tensor], Tensor], tuple[int, ...]]] = {
    "a batch": (lambda place, item, other: torch.stack([item, other]), (2,)),
    "one point and a batch": (lambda place, item, other: torch.stack([item, item]) if place else item, (2,)),
    "two leading axes": (lambda place, item, other: torch.stack([item, other])[None], (1, 2)),
}


def _batched(p: Probe, name: str, times: list[Tensor], arguments: list[Tensor], form: str) -> Iterator[Claim]:
    (arrange, leading), text = _BATCHES[form], f"{name} of {form} is that of its items"
    got: list[Tensor] = []
    expected = []
    for i in range(len(p.rows)):
        other = (i + 1) % p.count
        try:
            items = p.subject.invoke(
                name, *times, *(p.rounded(a)[i] if i >= p.count else a[i] for a in arguments)
            )
            batch = p.subject.invoke(
                name, *times, *(arrange(n, a[i], a[other]) for n, a in enumerate(arguments))
            )
        except Exception as error:
            if i < p.count:
                yield p.true(f"{describe(name, error)}, on {form}", False, p.reach.isfinite())
                return
            got.append(got[0] * math.nan)
            expected.append(got[0])
            continue
        if [result.shape for result in batch] != [leading + result.shape for result in items]:
            yield p.true(f"{name} of {form} has the leading axes of the batch", False)
            return
        got.append(torch.cat([result[(0,) * len(leading)].flatten() for result in batch]))
        expected.append(torch.cat([result.flatten() for result in items]))
    if name == "tangent_basis":  # Any basis will do.
        return
    claim = p.equal(text, torch.stack(got), torch.stack(expected), p.reach.isfinite())
    # torch picks algorithms by the size of the batch: `matrix_exp` of one matrix differs in the tenth digit.
    yield claim._replace(slack=p.eps**0.5 * claim.size)


@laws("batches_match_their_items", most=3)
def methods_broadcast(p: Probe) -> Iterator[Claim]:
    for name, times, arguments in _calls(p):
        for form in _BATCHES:
            pointless = form.startswith("one") and len(arguments) == 1
            unpromised = form.startswith("two") and p.subject.is_geomstats
            if not (pointless or unpromised):
                yield from _batched(p, name, times, arguments, form)


@laws("batches_match_their_items", singular=True, most=3)
def methods_keep_dtypes_and_arguments(p: Probe) -> Iterator[Claim]:
    for name, times, arguments in _calls(p):
        dtypes, untouched = [], []
        for row in zip(*arguments, strict=True):
            copies = [argument.clone() for argument in row]
            try:
                results = getattr(p.subject.methods, name)(*times, *copies)
            except Exception:
                results = ()  # The laws of its values report that.
            results = results if isinstance(results, tuple) else (results,)
            dtypes.append(all(result.real.dtype == p.t.dtype for result in results))
            untouched.append(
                all(a.allclose(b, 0, 0, equal_nan=True) for a, b in zip(copies, row, strict=True))
            )
        yield p.true(f"{name} keeps the dtype", torch.tensor(dtypes))
        yield p.true(f"{name} leaves its arguments as they were", torch.tensor(untouched))


@laws("batches_match_their_items", singular=True, most=3)
def optional_arguments_work(p: Probe) -> Iterator[Claim]:
    p.only(not p.subject.is_geomstats, "geomstats has no keepdim")
    kept = p.subject.copies + (1,) * p.subject.methods.ndim
    for name, _, arguments in _calls(p):
        method, row = getattr(p.subject.methods, name), [argument[0] for argument in arguments]
        try:
            if SIGNATURES[name][1] == "s" and hasattr(geoopt.Manifold, name):
                plain, full = (method(*(a.clone() for a in row), keepdim=keep) for keep in (False, True))
                fits = (
                    plain.shape == p.subject.copies
                    and full.shape == kept
                    and _alike(p, full.view_as(plain), plain)
                )
                yield p.true(f"{name} with keepdim has the same value, and the axes of a point", fits)
            if name in ("inner", "component_inner"):
                x, u = row[0], p.c[0]
                yield p.true(
                    f"{name} of one vector is that of the vector with itself",
                    _alike(p, method(x, u), method(x, u, u)),
                )
        except Exception as error:
            yield p.true(describe(name, error), False)


def _alike(p: Probe, a: Tensor, b: Tensor) -> bool:
    rounding = float(p.sample.ulps[0] * p.eps * p.magnification[0])
    return a.shape == b.shape and torch.allclose(a, b, rtol=rounding, atol=rounding, equal_nan=True)
