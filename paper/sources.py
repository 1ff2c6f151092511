"""Digests of the code that a job runs, so that an edit reruns the jobs it affects and no others."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("aris", "problems", "paper", "benchmarks")
PRESENTATION = ("aris.analysis", "aris.evaluation.progress", "aris.store.checkpoint")
"""Modules that a run can reach but that shape no stored number."""


def digest(*modules: str) -> str:
    """A hash of these modules and all that they import, comments and docstrings aside."""
    reached: set[str] = set()
    waiting = set(modules)
    while waiting:
        reached |= waiting
        waiting = {name for module in waiting for name in _read(module)[1]} - reached
        waiting = {name for name in waiting if not name.startswith(PRESENTATION)}
    return hashlib.sha256("".join(_read(m)[0] for m in sorted(reached)).encode()).hexdigest()[:16]


def modules_of(package: str) -> list[str]:
    """The names of all its modules."""
    start = _path(package)
    assert start is not None, package
    files = (each.relative_to(start.parents[1]) for each in start.parent.rglob("*.py"))
    return [".".join(each.with_suffix("").parts).removesuffix(".__init__") for each in files]


@cache
def _path(module: str) -> Path | None:
    package, *parts = module.split(".")
    spec = find_spec(package) if package in PACKAGES else None
    if spec is None or spec.origin is None:
        return None
    base = Path(spec.origin).parent.joinpath(*parts)
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)


@cache
def _read(module: str) -> tuple[str, frozenset[str]]:
    """The module's code in canonical form, and the project's modules that it imports."""
    path = _path(module)
    assert path is not None, module
    tree = ast.parse(path.read_bytes())
    imported: set[str] = set()
    for statement in _statements(tree):
        match statement:
            case ast.Import(names=names):
                imported |= {alias.name for alias in names}
            case ast.ImportFrom(module=str(parent), names=names):
                imported |= {parent, *(f"{parent}.{alias.name}" for alias in names)}
    return repr(_canonical(tree)), frozenset(filter(_path, imported))


def _canonical(node: object) -> object:
    """Without empty fields, which later versions of Python add."""
    if isinstance(node, list):
        return list(map(_canonical, node))
    if not isinstance(node, ast.AST):
        return node
    fields = (each for each in ast.iter_fields(node) if each[1] is not None and each[1] != [])
    return type(node).__name__, [(name, _canonical(value)) for name, value in fields]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """All statements below ``node``, removing docstrings and type-checking blocks on the way."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        block = getattr(node, field, None)
        if isinstance(block, list):
            block[:] = filter(_runs, block)
            for statement in block:
                yield statement
                yield from _statements(statement)


def _runs(statement: ast.AST) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant()) | ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return False
    return True
