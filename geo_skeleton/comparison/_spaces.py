"""The spaces that motions can be compared in."""

from collections.abc import Callable, Iterable
from functools import partial

from ..errors import InputError
from ..manifolds import KendallShapeSpace, PreShapeSpace, SizeAndShapeSpace

Space = PreShapeSpace | KendallShapeSpace | SizeAndShapeSpace

DEFAULT = ("pre-shape sphere", "shape space")
#: Their lengths are shares of the data's mean size, which for small motions are as large as radians.
SIZED = ("size-and-shape", "reflection size-and-shape")
_SPACES: dict[str, Callable[[int, int], Space]] = {
    DEFAULT[0]: PreShapeSpace,
    DEFAULT[1]: KendallShapeSpace,
    "reflection shape space": partial(KendallShapeSpace, reflections=True),
    SIZED[0]: SizeAndShapeSpace,
    SIZED[1]: partial(SizeAndShapeSpace, reflections=True),
}


def chosen_spaces(names: str | Iterable[str]) -> dict[str, Callable[[int, int], Space]]:
    """By their full names. Case, separators and the word "space" do not matter."""

    def key(name: object) -> str:
        return "".join(filter(str.isalpha, str(name).casefold())).removesuffix("space")

    known = {key(name): name for name in _SPACES}
    given = [names] if isinstance(names, str) else list(names)
    if not given or any(key(name) not in known for name in given):
        raise InputError(f"choose spaces among {', '.join(map(repr, _SPACES))}; got {given}")
    return {known[key(name)]: _SPACES[known[key(name)]] for name in given}


def unit_of(spaces: Iterable[str]) -> str:
    """What the lengths in these spaces are measured in."""
    return " or ".join(
        sorted({"mean sizes" if space in SIZED else "radians" for space in spaces}, reverse=True)
    )
