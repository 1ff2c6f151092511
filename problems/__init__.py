"""Test problems with known answers. Each module has a function ``problem`` that builds one."""

from importlib import import_module
from typing import Any

from problems.base import Problem


def build(name: str, /, **parameters: Any) -> Problem:
    """The problem of the module ``name``."""
    return import_module(f"problems.{name}").problem(**parameters)


def __getattr__(name: str) -> Any:
    try:
        return import_module(f"problems.{name}")
    except ModuleNotFoundError as error:
        raise AttributeError(f"module 'problems' has no attribute {name!r}") from error
