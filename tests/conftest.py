import os
from pathlib import Path

import pytest
from hypothesis import settings
from recipes import write_demo

os.environ["HF_ASSETS_CACHE"] = str(Path(__file__).parent.parent / ".encoder_cache")  # not the user's own
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_speech():
    """A folder that holds the data directories speechocean762_sample/{train,test} and accent_archive."""
    folder = Path(os.environ.get("SPEAKER_AGE_TEST_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("SPEAKER_AGE_TEST_DATA does not name a folder of real speech")
    return folder.resolve()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Synthetic voices: the data directories train and test, with their files in audio/."""
    folder = tmp_path_factory.mktemp("voices") / "corpus"
    write_demo(folder, train_speakers=30, test_speakers=10, utterances_each=3)
    return folder
