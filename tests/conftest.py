import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The third-party data beside the checkout. Tests that read it skip without it, but never in CI."""
    path = Path(__file__).parents[2] / "shared"
    if not path.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared is missing")
    return path


@pytest.fixture(scope="session")
def cases():
    """Small invented inputs with known results."""
    return Path(__file__).parent / "cases"


@pytest.fixture
def no_compiler():
    """PyTensor would take far longer to compile a small model's graphs than to run them."""
    import pytensor

    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield
