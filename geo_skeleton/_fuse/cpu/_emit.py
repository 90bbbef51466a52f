"""LLVM code for a graph, with one item in each SIMD lane."""

from ._program import Program
from ._rolled import RolledLoops
from ._unrolled import Unrolled


def emit(program: Program, symbol: str) -> str:
    """A module with ``void symbol(int64 *plan)``, which any number of threads may call together."""
    return str((RolledLoops if program.rolled else Unrolled)(program, symbol).share_out())
