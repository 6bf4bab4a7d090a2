#!/usr/bin/env bash
# Osman et al. 2023 on aGender: trains on its train list and scores its devel list.
#
#   egs/agender/run.sh --corpus DIR             everything; DIR holds trainSampleList_train.txt and wav_traindevel/
#   egs/agender/run.sh --train DIR --test DIR   the same on any data directories with ages and genders
#   egs/agender/run.sh --data DIR               the same on one data directory, which it splits by speaker
#   egs/agender/run.sh --stage 9                go on from a later stage, which needs no data
#
#   --exp DIR        where everything goes (default: exp_agender)
#   --stop-stage N   the last stage (default: 13); 8 leaves out the paper's experiments
#
# --conf, --nj, --cmd and any setting go to the top-level run.sh, whose --help lists them and the stages.

set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
corpus='' data='' train='' allow_pipes='' exp=exp_agender stage=0 stop_stage=13
options="corpus data train allow_pipes exp stage stop_stage"
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"

fail() { echo "$0: error: $1; see --help" >&2 && exit 2; }
given=${corpus:+x}${data:+x}${train:+x}
((${#given} <= 1)) || fail "give only one of --corpus, --data and --train"
if [[ ! -d $exp/data/train && ! -d $exp/corpus/devel ]] && { [[ -z $given ]] || ((stage > 0)); }; then
  fail "$exp holds no prepared corpus. Start at stage 0, with --corpus DIR, --data DIR, or --train DIR --test DIR"
fi
set -- ${allow_pipes:+"--allow-pipes=$allow_pipes"} "$@"

if [[ -n $train ]]; then
  set -- --train="$train" "$@"
elif ((stage == 0)) && [[ -n $data ]]; then
  "$root/utils/keep_corpus.sh" "$exp" "$data"
  "$root/utils/split_data_dir.py" ${allow_pipes:+"--allow-pipes=$allow_pipes"} -- "$data" "$exp/corpus"
  set -- --train="$exp/corpus/train" --test="$exp/corpus/test" "$@"
elif ((stage == 0)) && [[ -n $corpus || -d $exp/corpus/devel ]]; then
  if [[ -n $corpus ]]; then
    "$root/utils/keep_corpus.sh" "$exp" "$corpus"
    "$root/local/prepare_agender.py" -- "$corpus" "$exp/corpus"
  fi
  set -- --train="$exp/corpus/train" --test="$exp/corpus/devel" "$@"
fi

exec "$root/run.sh" --recipe-conf="$here/conf" --exp="$exp" --stage="$stage" --stop-stage="$stop_stage" "$@"
