"""The libraries of the ``morphometrics`` extra, which load when a feature needs them."""

from importlib import import_module
from typing import Any

from ..errors import InputError


def require(name: str) -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this analysis needs {error.name}; pip install '.[morphometrics]' in the checkout"
        ) from None
