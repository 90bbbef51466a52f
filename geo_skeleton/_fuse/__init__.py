"""Run a formula on small matrices as one kernel, and its first two derivatives too.

A formula is ordinary tensor code on the last two axes::

    @fused("(k,m),(k,m)->()")
    def overlap(x, y):
        return (x * y).sum((-2, -1), keepdim=True)

The signature gives the matrix axes of each argument and result, as letters or numbers. Leading
axes broadcast. ``()`` is a scalar, which the formula sees as a 1×1 matrix. The letter ``k`` marks
a first axis of any length, which the kernel loops over. Every other axis is unrolled, unless it is
long: the record is then `Rolled`, and a Python loop over its entries would make it long again.

The formula runs once on `Traced` matrices, which record its arithmetic. That record, or a derivative
of it, is compiled with one item in each SIMD lane. Where there is no kernel, as for third derivatives,
the same formula runs on tensors.

A formula may use ``+ - * / @``, whole powers, comparisons, ``& | ~``, slices such as ``x[..., 0:1]``
(of k rows, only an argument's first), ``.mT``, ``.shape[-1]``, ``sum`` and ``mean`` with
``keepdim=True``, ``sqrt``, ``abs``, ``sin``, ``cos``, ``exp``, ``atan2``, ``minimum``, ``maximum``,
``detach``, ``torch.where``, ``torch.cat``, ``torch.zeros_like``, ``torch.ones_like`` and the helpers of
`trace`. What it detaches must leave two derivatives of its result right. One formula calls another
through its ``.formula``. A formula with parameters comes from a cached factory that gives each a
distinct ``name``.
"""

# ruff: noqa: F401

from ._derivatives import Tangents
from ._fused import Fused, fused
from ._operation import Operation, without_autocast
from ._signature import Signature
from ._torch import transforms_are_active
from .cpu import PIN_FLOAT32, ask_for_huge_pages, loop_kernel, one_thread
from .trace import (
    careful,
    derivative_order,
    doubt,
    entry,
    identity,
    is_rolled,
    is_traced,
    iterate,
    matrix,
    over_planes,
    row_numbers,
)
