"""A run's one stream of random numbers, and positions in it that can be stored.

Each batch records where the stream stood once it was drawn. A resumed run goes on from there, so
no number is used for two batches, whatever the code did in between.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aris.core.arrays import Array

type SeedLike = int | Sequence[int] | np.random.Generator | None
type Position = Mapping[str, Any]


def is_fixed(rng: SeedLike) -> bool:
    """Whether the same argument always gives the same stream."""
    return isinstance(rng, int | np.integer | list | tuple)


def as_seed(rng: SeedLike) -> Any:
    """Plain integers that fix the run, and that a file can hold."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise ValueError(f"rng must be a non-negative seed or a Generator, not {rng!r}") from error
    return np.array(rng, object).tolist() if is_fixed(rng) else int(generator.integers(2**63))


def opened(seed: Any, apart_from: Array | None = None) -> np.random.Generator:
    """The stream of ``seed``, or one unrelated to the points ``apart_from``.

    Known runs often come from the same seed. A proposal that is fitted to them must not be
    sampled with the very numbers that made them.
    """
    if apart_from is None:
        return np.random.default_rng(seed)
    return np.random.default_rng([*np.ravel(seed).tolist(), zlib.crc32(apart_from.tobytes())])


def position(rng: np.random.Generator) -> Position:
    """The Sobol points spawn streams of their own, so the number spawned is part of it."""
    sequence: Any = rng.bit_generator.seed_seq
    return {
        "entropy": sequence.entropy,
        "spawned": sequence.n_children_spawned,
        "state": rng.bit_generator.state,
    }


def at(place: Position) -> np.random.Generator:
    """A stream that goes on from ``place``."""
    sequence = np.random.SeedSequence(place["entropy"], n_children_spawned=place["spawned"])
    bits = np.random.PCG64(sequence)
    bits.state = place["state"]
    return np.random.Generator(bits)
