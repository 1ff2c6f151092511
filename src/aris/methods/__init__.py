"""The methods that a run can use. This registry is the only list of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aris.core import checks

if TYPE_CHECKING:
    from aris.methods.protocol import Method

METHODS = {
    "default": ("aris.methods.default.method", "Default"),
    "published": ("aris.methods.published.method", "Published"),
    "cem": ("aris.methods.published.cem", "CrossEntropy"),
    "ams": ("aris.methods.splitting", "Splitting"),
    "mc": ("aris.methods.mc", "MonteCarlo"),
    "pmc": ("aris.methods.pmc", "PopulationMonteCarlo"),
    "flow": ("aris.methods.flow.method", "Flow"),
    "policy": ("aris.methods.policy.method", "Policy"),
}
"""Each method's module and its class of settings, by name."""


def method_class(name: str) -> type[Method]:
    """The settings class of the method called ``name``."""
    checks.one_of("method", name, METHODS)
    module, title = METHODS[name]
    return getattr(import_module(module), title)


def as_method(method: Any) -> Method:
    """Check the ``method`` argument: a name, an object of settings, or None for the default."""
    if isinstance(method, type):
        raise TypeError(f"method must be an object, not a class: write {method.__name__}()")
    if hasattr(method, "propose"):
        return method
    return method_class(method or "default")()
