"""Catch arrays whose axes are in another library's order."""

from collections.abc import Sequence

from .errors import InputError


def check_layout(name: object, shape: Sequence[int]) -> None:
    """Refuse a shape that is implausible as ``(n, k, m)`` or ``(T, M, k, m)``, and name the likely one."""
    start = f"{name} has shape {tuple(shape)}, which would be"
    if len(shape) in (3, 4) and shape[-2] < shape[-1]:
        likely = "R's (landmarks, coordinates, specimens), use transpose(2, 0, 1); if it is "
        raise InputError(
            f"{start} {shape[-2]} landmarks in {shape[-1]} dimensions; if it is "
            f"{likely if len(shape) == 3 else ''}(..., coordinates, landmarks), use swapaxes(-2, -1)"
        )
    if len(shape) == 4 and shape[1] > max(shape[0], 4):
        raise InputError(
            f"{start} {shape[1]} bodies in {shape[0]} frame(s); if it is pyskl's "
            "(bodies, frames, joints, coordinates), use swapaxes(0, 1)"
        )


def check_many(sequences: object) -> None:
    """Refuse one ``(T, M, k, m)`` recording where many are due: it would read as T motions of M frames."""
    shape = tuple(getattr(sequences, "shape", ()))
    if len(shape) == 3 or (len(shape) == 4 and shape[1] <= 2):
        raise InputError(f"expected several sequences, but shape {shape} is that of one: put it in a list")
