"""speechocean762: English read by Mandarin speakers, half of them children. It comes as two data directories."""

from dataclasses import replace
from pathlib import Path

from speaker_age.corpora.prepare import find_root
from speaker_age.data.datadir import Utterance, read_data_dir

LAYOUT = """\
  WAVE/SPEAKER0001/000010011.WAV
  train/{wav.scp,utt2spk,spk2age,spk2gender}
  test/{wav.scp,utt2spk,spk2age,spk2gender}"""


def read_speechocean762(corpus: Path) -> dict[str, list[Utterance]]:
    """WAVE holds more files than the lists do; only the listed ones are part of the corpus."""
    root = find_root(corpus, ["WAVE", "train/wav.scp", "test/wav.scp"], LAYOUT)
    return {
        part: [replace(u, corpus="speechocean762") for u in read_data_dir(root / part)] for part in ("train", "test")
    }
