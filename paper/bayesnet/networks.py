"""Where pgmpy keeps the standard networks. They are under CC BY-SA, so none is copied here."""

from importlib.util import find_spec
from pathlib import Path


def shipped() -> dict[str, Path]:
    """Each network's file by name, found without the seconds that importing pgmpy takes."""
    spec = find_spec("pgmpy")
    if spec is None or spec.origin is None:
        raise ValueError('the Bayesian-network experiment needs pgmpy: pip install ".[paper]"')
    folder = Path(spec.origin).parent / "utils" / "example_models"
    return {path.name.removesuffix(".bif.gz"): path for path in sorted(folder.glob("*.bif.gz"))}
