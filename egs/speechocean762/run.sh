#!/usr/bin/env bash
# The pipeline and the experiments of Osman et al. 2023 on speechocean762, an open corpus.
#
#   egs/speechocean762/run.sh                downloads the corpus (520 MB) into egs/speechocean762/data
#   egs/speechocean762/run.sh --corpus DIR   uses your copy: DIR holds WAVE/, train/ and test/
#   egs/speechocean762/run.sh --stage 9      go on from a later stage, which needs no --corpus
#
#   --exp DIR        where everything goes (default: exp_speechocean762)
#   --stop-stage N   the last stage (default: 13); 8 leaves out the paper's experiments
#
# --conf, --nj, --cmd and any setting go to the top-level run.sh, whose --help lists them and the stages.

set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
corpus='' exp=exp_speechocean762 stage=0 stop_stage=13 options="corpus exp stage stop_stage"
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"

if ((stage == 0)); then
  if [[ -z $corpus && ! -d $exp/corpus/test ]]; then
    corpus=$here/data/speechocean762
    "$root/local/download_speechocean762.py" "$corpus"
  fi
  if [[ -n $corpus ]]; then
    "$root/utils/keep_corpus.sh" "$exp" "$corpus"
    "$root/local/prepare_speechocean762.py" -- "$corpus" "$exp/corpus"
  fi
  set -- --train="$exp/corpus/train" --test="$exp/corpus/test" "$@"
elif [[ ! -d $exp/corpus/test ]]; then
  echo "$0: error: $exp holds no prepared corpus. Start at stage 0, or name the --exp of your earlier run" >&2
  exit 2
fi

exec "$root/run.sh" --recipe-conf="$here/conf" --exp="$exp" --stage="$stage" --stop-stage="$stop_stage" "$@"
