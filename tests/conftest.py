import os

import pytest
from hypothesis import settings

for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    import numpy as np  # after the thread limits are set

    return np.random.default_rng(20270102)


@pytest.fixture(scope="module")
def sampler_only():
    """The default method starts no model in this process. test_modelled.py has those runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aris.methods.modelled.scope.suits", lambda task: False)
        yield
