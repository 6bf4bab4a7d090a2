#!/usr/bin/env -S sh -c 'exec "${0%/*}/../utils/python" "$0" "$@"'
"""Download speechocean762 (OpenSLR resource 101, 521 MB) and unpack it as DIR/train, DIR/test and DIR/WAVE.

An interrupted download carries on where it stopped. If DIR holds the corpus already, nothing is done.
"""

from pathlib import Path

from speaker_age.files.download import fetch_corpus
from speaker_age.program import Parser, positive, run

URL = "https://www.openslr.org/resources/101/speechocean762.tar.gz"
SIZE = 520_810_923
EXPECTED = ["train/wav.scp", "test/wav.scp"]


def main() -> None:
    parser = Parser(__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--url", default=URL, help="a mirror of the archive (default %(default)s)")
    parser.add_argument("--size", type=positive, default=SIZE, metavar="BYTES", help="its size (default %(default)s)")
    options = parser.parse_args()
    if not all((options.folder / name).is_file() for name in EXPECTED):
        fetch_corpus(options.url, options.size, options.folder, EXPECTED)
    print(f"speechocean762 is in {options.folder}")


if __name__ == "__main__":
    run(main)
