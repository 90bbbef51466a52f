"""The error that bad input raises."""

from collections.abc import Collection


class InputError(ValueError):
    """A file, data set or setting cannot be used. The message is one line and names the item."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise an `InputError` that lists ``choices``, unless ``value``, the setting ``name``, is among them."""
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
