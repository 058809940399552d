from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared_data():
    """Other people's data sets, which their licences keep out of this repository."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the third-party data sets are not beside this checkout")
    return directory
