"""Checking the workflow's config. The Snakefile imports this, so it imports nothing heavy."""

import ast
from pathlib import Path
from typing import Any

import yaml

from aris.core import checks, schema
from aris.methods import METHODS

ROOT = Path(__file__).resolve().parents[1]


def checked(config: dict[str, Any]) -> dict[str, Any]:
    """The config without the cells and arms set to null; a ValueError names any faulty key."""
    named = config
    config = {key: _without_nulls(value) for key, value in config.items()}
    schema.validate(config, yaml.safe_load((ROOT / "config/schema.yaml").read_bytes()), "config")
    for name, experiment in experiments(config).items():
        for cell in (kept := experiment.pop("only", list(experiment["cells"]))):
            checks.one_of(f"cell in {name}.only:", cell, experiment["cells"])
        experiment["cells"] = {cell: experiment["cells"][cell] for cell in kept}
        for cell, spec in experiment["cells"].items():
            _check_problem(f"{name}.cells.{cell}", spec)
        for arm, spec in experiment["arms"].items():
            checks.one_of(f"config value {name}.arms.{arm}.method:", spec["method"], METHODS)
            for cell in spec.get("only", []):
                checks.one_of(f"cell in {name}.arms.{arm}.only:", cell, named[name]["cells"])
            _check_sharing(f"{name}.arms.{arm}.shared", spec.get("shared", {}), experiment["cells"])
    _check_problem("reference", config["reference"])
    return config


def experiments(config: dict[str, Any]) -> dict[str, Any]:
    """The sections that run arms on cells."""
    return {k: v for k, v in config.items() if isinstance(v, dict) and "arms" in v}


def _without_nulls(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    return section | {
        group: {name: entry for name, entry in section[group].items() if entry is not None}
        for group in ("cells", "arms")
        if isinstance(section.get(group), dict)
    }


def _check_problem(key: str, cell: dict[str, Any]) -> None:
    """Compare with the signature of ``problem``, read from source to spare the import."""
    sources = {path.stem: path for path in sorted((ROOT / "problems").glob("[a-z]*.py"))}
    checks.one_of(f"config value {key}.problem:", cell["problem"], set(sources) - {"base"})
    known = [
        argument.arg
        for node in ast.parse(sources[cell["problem"]].read_bytes()).body
        if isinstance(node, ast.FunctionDef) and node.name == "problem"
        for argument in node.args.args + node.args.kwonlyargs
    ]
    for name in cell.get("parameters", {}):
        checks.one_of(f"config key in {key}.parameters:", name, known)


def _check_sharing(key: str, shared: dict[str, str], cells: dict[str, Any]) -> None:
    for reader, source in shared.items():
        if reader in cells:
            checks.one_of(f"config value {key}.{reader}:", source, cells)
            if _system(cells[reader]) != _system(cells[source]):
                raise ValueError(f"config: {key}.{reader}: {source} simulates another system")
            if cells[reader]["budget"] > cells[source]["budget"]:
                raise ValueError(f"config: {key}.{reader}: {source} has a smaller budget")


def _system(cell: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """What decides a cell's robustness function; the number of thresholds does not."""
    return cell["problem"], {k: v for k, v in cell.get("parameters", {}).items() if k != "points"}
