"""What the flow and the policy share. This file imports no torch; the package's modules may."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

EXTRAS = {"flow": ("torch", "zuko"), "policy": ("torch",)}


def require(extra: str) -> None:
    """Import an extra's packages, or say how to install them."""
    for package in EXTRAS[extra]:
        try:
            import_module(package)
        except ImportError as error:
            raise ImportError(
                f"method {extra!r} needs {package}. In a clone of ARIS, run: "
                f'pip install ".[{extra}]"'
            ) from error


@contextmanager
def isolated(gradients: bool = False) -> Iterator[None]:
    """Run torch on one thread, so answers repeat, and leave its global state as it was."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.set_grad_enabled(gradients):
            yield
    finally:
        torch.set_num_threads(threads)
