"""Torch's private names may go in any release, so one file holds all that we use."""

import ast
import importlib
from importlib.util import find_spec
from pathlib import Path

import pytest

# Found without importing it, which a missing name would stop.
PACKAGE = Path(find_spec("geo_skeleton").origin).parent
HOME = PACKAGE / "_fuse" / "_torch.py"


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_names(source):
    """The dotted names that start at something imported from torch and have a private part."""
    nodes, origins = list(ast.walk(ast.parse(source))), {"torch": "torch"}
    for node in nodes:
        if isinstance(node, ast.Import):
            origins |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            origins |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    names = set(origins.values())
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, *rest = ast.unparse(node).split(".")
            if first in origins and all(map(str.isidentifier, rest)):
                names.add(".".join([origins[first], *rest]))
    return sorted(n for n in names if n.split(".")[0] == "torch" and any(map(is_private, n.split("."))))


@pytest.mark.parametrize("name", private_names(HOME.read_text(encoding="utf-8")))
def test_torch_has(name):
    found = torch = importlib.import_module("torch")
    for part in name.split(".")[1:]:
        assert hasattr(found, part), f"torch {torch.__version__} lacks {name}"
        found = getattr(found, part)


def test_the_search_finds_each_spelling():
    source = "import torch._a\nfrom torch.b import _c, d as e\ntorch._f(e._g, torch.h, other._i)"
    assert private_names(source) == ["torch._a", "torch._f", "torch.b._c", "torch.b.d._g"]


def test_no_other_file_uses_one():
    import torch

    members = {name for name in [*dir(torch.Tensor), *dir(torch.nn.Module())] if is_private(name)}
    for path in set(PACKAGE.rglob("*.py")) - {HOME}:
        source = path.read_text(encoding="utf-8")
        nodes = list(ast.walk(ast.parse(source)))
        ours = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        ours |= {n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)} & members - ours
        assert not [*private_names(source), *used], path
