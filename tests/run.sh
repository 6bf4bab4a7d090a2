#!/usr/bin/env bash
# Installs what the tests need, then runs the linters, the type checker and the tests. Arguments go to pytest.
#
# Four groups of tests are skipped unless you provide for them:
#   SPEAKER_AGE_TEST_DATA=DIR   real speech: DIR holds speechocean762_sample/{train,test} and accent_archive
#   SPEAKER_AGE_TEST_SLURM=1    a one-node Slurm on loopback; needs slurm-wlm and munge
#   SPEAKER_AGE_TEST_DOWNLOAD=1 the general model on that speech; it downloads 240 MB of Whisper's weights
#   utils/install.sh encoder    torch: tuning, other encoders, and the GPU's code on the CPU
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1:-} == --help ]]; then
  sed -n '2,8s/^# \{0,1\}//p' tests/run.sh
  exit
fi

[[ -n ${SPEAKER_AGE_PYTHON:-} ]] || utils/install.sh test
# shellcheck source=path.sh
. ./path.sh

ruff check .
ruff format --check .
mypy
shellcheck --external-sources ./*.sh egs/*/run.sh tests/*.sh utils/*.sh utils/python .ci/run
# The tests of one file share their experiments, so a file stays on one worker.
python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile "$@"
