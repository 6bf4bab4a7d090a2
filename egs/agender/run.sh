#!/usr/bin/env bash
# Osman et al. 2023 on aGender: trains on its train list and scores its devel list.
#
#   egs/agender/run.sh --corpus DIR   everything; DIR holds trainSampleList_train.txt and wav_traindevel/
#   egs/agender/run.sh --stage 9      go on from a later stage, which needs no --corpus
#
#   --exp DIR        where everything goes (default: exp_agender)
#   --stop-stage N   the last stage (default: 13); 8 leaves out the paper's experiments
#
# --conf, --nj, --cmd and any setting go to the top-level run.sh, whose --help lists them and the stages.

set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
corpus='' exp=exp_agender stage=0 stop_stage=13 options="corpus exp stage stop_stage"
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"

if [[ ! -d $exp/corpus/devel ]] && { [[ -z $corpus ]] || ((stage > 0)); }; then
  echo "$0: error: $exp holds no prepared corpus. Start at stage 0, with --corpus DIR; see --help" >&2
  exit 2
fi

if ((stage == 0)); then
  if [[ -n $corpus ]]; then
    "$root/utils/keep_corpus.sh" "$exp" "$corpus"
    "$root/local/prepare_agender.py" -- "$corpus" "$exp/corpus"
  fi
  set -- --train="$exp/corpus/train" --test="$exp/corpus/devel" "$@"
fi

exec "$root/run.sh" --recipe-conf="$here/conf" --exp="$exp" --stage="$stage" --stop-stage="$stop_stage" "$@"
