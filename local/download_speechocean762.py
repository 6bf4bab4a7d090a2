#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Download speechocean762 (OpenSLR resource 101, 521 MB) and unpack it as DIR/train, DIR/test and DIR/WAVE.

An interrupted download carries on where it stopped. The archive's SHA-256 is checked, whichever mirror it comes from.
If DIR holds the corpus already, nothing is done.
"""

from pathlib import Path

from speaker_age.files.download import fetch_corpus
from speaker_age.program import Parser, run

URL = "https://www.openslr.org/resources/101/speechocean762.tar.gz"
SHA256 = "876c34b828c2ebcc35ba2ff1ba5947d50e6b0162fc4a4af91db0942422b3bdd5"
EXPECTED = ["train/wav.scp", "test/wav.scp"]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--url", default=URL, help="a mirror of the archive (default %(default)s)")
    options = parser.parse_args()
    if not all((options.folder / name).is_file() for name in EXPECTED):
        fetch_corpus(options.url, SHA256, options.folder)
    print(f"speechocean762 is in {options.folder}")


if __name__ == "__main__":
    run(main)
