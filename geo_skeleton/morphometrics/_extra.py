"""The libraries of the ``morphometrics`` extra, which load when a feature needs them."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ..errors import InputError


def installed() -> bool:
    return all(map(find_spec, ("formulaic", "jinja2", "pandas", "plotly")))


def require(name: str) -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this analysis needs {error.name}; pip install '.[morphometrics]' in the checkout"
        ) from None
