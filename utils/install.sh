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

# A .venv of another version, as an earlier release may have left, is made again.
version=$(<"$root/.python-version")
is_wanted() { [[ $(cd "$root" && "$1" --version 2>/dev/null) == "Python $version".* ]]; }
if ! is_wanted "$root/.venv/bin/python" || [[ ! -x $root/.venv/bin/pip ]]; then
  for python in "python$version" python3 ""; do
    if [[ -z $python ]]; then
      echo "speaker-age needs python$version on the PATH. Or set SPEAKER_AGE_PYTHON to a Python that has it installed." >&2
      exit 1
    fi
    is_wanted "$python" && break
  done
  (cd "$root" && "$python" -m venv --clear .venv)
fi

extras=$(IFS=,; echo "$*")
echo "Installing packages into $root/.venv ${extras:+(with $extras) }..."
(cd "$root" && .venv/bin/python -m pip install --quiet --editable ".${extras:+[$extras]}")
"$root/.venv/bin/python" -m compileall -q "$root/speaker_age" # an editable install leaves this out
cp "$root/pyproject.toml" "$root/.venv/installed.toml"
