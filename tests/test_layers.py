"""The library's layout: each unit imports only those before it, late imports included."""

import ast
from pathlib import Path

import pytest

import aris
from aris.methods import METHODS, method_class
from aris.store.records import TAGS

SOURCE = Path(aris.__file__).parent
LAYERS = [
    *("core", "model", "estimation", "proposals", "methods", "evaluation", "analysis", "store"),
    *("result", "run", "api", "pareto", "bayesnet", "cli", "__main__"),
]


def imported_units(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("aris."))


@pytest.mark.parametrize("unit", LAYERS)
def test_a_unit_imports_only_earlier_ones(unit):
    allowed = {*LAYERS[: LAYERS.index(unit) + 1], "__version__"}
    paths = [*SOURCE.glob(f"{unit}.py"), *SOURCE.glob(f"{unit}/**/*.py")]
    assert paths
    assert [(p.name, u) for p in paths for u in imported_units(p) if u not in allowed] == []


def test_every_unit_has_its_layer_and_few_lie_loose():
    units = {path.relative_to(SOURCE).parts[0] for path in SOURCE.rglob("*.py")}
    assert {Path(unit).stem for unit in units} == {*LAYERS, "__init__"}
    assert len(list(SOURCE.glob("*.py"))) <= 6


def test_files_name_only_classes_that_the_store_may_import():
    assert {name.split(".")[1] for name in TAGS.values()} <= set(LAYERS[: LAYERS.index("result")])


@pytest.mark.parametrize("name", METHODS)
def test_a_registered_method_is_public(name):
    method = method_class(name)
    assert method.name == name
    assert getattr(aris, method.__name__) is method
