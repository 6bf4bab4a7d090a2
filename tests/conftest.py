import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_speech():
    """A folder that holds the data directories speechocean762_sample/{train,test} and accent_archive."""
    folder = Path(os.environ.get("SPEAKER_AGE_TEST_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("SPEAKER_AGE_TEST_DATA does not name a folder of real speech")
    return folder.resolve()
