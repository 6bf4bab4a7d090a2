#!/usr/bin/env bash
# Installs the packages into .venv. path.sh calls this when needed; call it yourself to add an extra.
#
# Usage: utils/install.sh [EXTRA ...]
#   encoder   torch and transformers, for --device cuda, --tuning-steps, and encoders other than Whisper
#   test      what tests/run.sh and benchmarks/ need
set -euo pipefail
root=$(cd -P "$(dirname "$0")/.." && pwd)

if [[ ${1:-} == -* ]]; then
  sed -n '2,6s/^# \{0,1\}//p' "$0"
  exit
fi
if [[ ! -f $root/pyproject.toml ]]; then
  echo "This folder uses the Python that ran 'speaker-age init'. Install into that: pip install torch transformers" >&2
  exit 1
fi

if [[ ! -x $root/.venv/bin/pip ]]; then
  for python in python3 python3.14 python3.13 python3.12 python3.11 ""; do
    if [[ -z $python ]]; then
      echo "speaker-age needs Python 3.11 or newer on the PATH." >&2
      exit 1
    fi
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  "$python" -m venv "$root/.venv"
fi

extras=$(IFS=,; echo "$*")
echo "Installing packages into $root/.venv ${extras:+(with $extras) }..."
(cd "$root" && .venv/bin/python -m pip install --quiet --editable ".${extras:+[$extras]}")
"$root/.venv/bin/python" -m compileall -q "$root/speaker_age" # an editable install leaves this out
cp "$root/pyproject.toml" "$root/.venv/installed.toml"
