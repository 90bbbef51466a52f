"""Packages meet only at their public names, and imports have no cycle."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import geo_skeleton

ROOT = Path(geo_skeleton.__file__).parent
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def package(module):
    return module if FILES[module].stem == "__init__" else module.rpartition(".")[0]


def imports(module):
    """Our modules that it imports, inside functions and for annotations too."""
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package(module))
            found = (f"{source}.{alias.name}" for alias in node.names)
            yield from {name if name in FILES else source for name in found} & FILES.keys()


def test_no_import_reaches_into_another_packages_private_module():
    def hidden(target, importer):
        owner, _, name = target.rpartition(".")
        inside = f"{package(importer)}.".startswith(f"{owner}.")
        return bool(owner) and not inside and (name.startswith("_") or hidden(owner, importer))

    assert [
        (module, target) for module in FILES for target in imports(module) if hidden(target, module)
    ] == []


def test_no_files_import_each_other():
    order = graphlib.TopologicalSorter({module: set(imports(module)) for module in FILES}).static_order()
    assert len(list(order)) == len(FILES)
