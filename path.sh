# shellcheck shell=bash
# The environment of every script and cluster job: `. ./path.sh`. The first use installs the packages into .venv.
# To use an environment of your own instead, set SPEAKER_AGE_PYTHON to its python.

SPEAKER_AGE_ROOT=$(cd -P "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
export SPEAKER_AGE_ROOT

if [ -n "${SPEAKER_AGE_PYTHON:-}" ]; then
  speaker_age_python=$SPEAKER_AGE_PYTHON
elif command -v speaker-age-python >/dev/null; then # in a cluster job: the Python that submitted it
  speaker_age_python=$(command -v speaker-age-python)
elif [ -f "$SPEAKER_AGE_ROOT/.python" ]; then # written by `speaker-age init`
  speaker_age_python=$(cat "$SPEAKER_AGE_ROOT/.python")
else
  speaker_age_python=$SPEAKER_AGE_ROOT/.venv/bin/python
  cmp -s "$SPEAKER_AGE_ROOT/pyproject.toml" "$SPEAKER_AGE_ROOT/.venv/installed.toml" ||
    "$SPEAKER_AGE_ROOT/utils/install.sh" >&2 || return
fi

case $PATH in
  "${speaker_age_python%/*}":*) ;;
  *) PATH=${speaker_age_python%/*}:$SPEAKER_AGE_ROOT/utils:$PATH ;;
esac
export PATH
export PYTHONUTF8=1 # ids in any script, whatever locale a cluster node has
