#!/usr/bin/env bash
# Badr and Abdul-Hassan 2022: eight classes of age and gender from 30 voice features, with a PNN.
#
#   egs/voxceleb1_cmukids/run.sh --voxceleb DIR --cmu-kids DIR   the paper's corpora
#   egs/voxceleb1_cmukids/run.sh --data DIR                      any data directory with ages and genders, or classes
#   egs/voxceleb1_cmukids/run.sh --stage 9                       go on with the last run
#
#   --speakers FILE     the VoxCeleb1 speakers and their classes (default: this recipe's conf/speakers.txt)
#   --vectors "KIND .." compare these with the voice features: ivector, pooled, a name from --archives, ...
#   --exp DIR           where everything goes (default: exp/voxceleb1_cmukids)
#   --stage N, --stop-stage N, --conf DIR, --nj N, --cmd CMD, --allow-pipes true, and any setting: see ./run.sh --help
#
#   0 draw and check the data   1-8 as in ./run.sh: vectors, five-fold scores, an exported pnn_tuned
#   9 training shares (Tables 3 and 4)   10 classifiers (Figure 2)   11 feature groups   12 report

set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)

voxceleb='' cmu_kids='' speakers='' data='' vectors='' systems='' exp=exp/voxceleb1_cmukids stage=0 stop_stage=12
options="voxceleb cmu_kids speakers data vectors systems exp stage stop_stage"
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
# shellcheck source=path.sh
. "$root/path.sh"

fail() { echo "run.sh: error: $1" >&2 && exit 1; }
((stage <= stop_stage && stage <= 12)) || fail "--stage must be from 0 to 12, and no later than --stop-stage."
[[ -z $data || -z $voxceleb$cmu_kids$speakers ]] || fail "give either --data, or --voxceleb and --cmu-kids."
[[ -n $exp ]] || fail "--exp is empty. Name a folder."
[[ $exp != -* ]] || exp=./$exp

# Further vectors and systems come beside the two PNNs, whose features the experiments need.
read -ra kinds <<<"${vectors//,/ }"
for kind in ${kinds[@]+"${kinds[@]}"}; do systems+=" ${kind}_pnn_tuned"; done
set -- --exp="$exp" --recipe-conf="$here/conf" ${systems:+"--systems=pnn pnn_tuned $systems"} "$@"

if [[ -n $data ]]; then
  set -- --train="$data" "$@"
elif [[ -n $voxceleb$cmu_kids$speakers || -f $exp/corpus/fingerprint.json || ! -d $exp/data/train ]]; then
  set -- --train="$exp/corpus" "$@"
  "$root/steps/draw_corpus.py" --stage "$stage" "$@" \
    ${voxceleb:+"--voxceleb=$voxceleb"} ${cmu_kids:+"--cmu-kids=$cmu_kids"} ${speakers:+"--speakers=$speakers"}
fi

if ((stage <= 8)); then
  "$root/run.sh" --stage "$stage" --stop-stage $((stop_stage < 8 ? stop_stage : 8)) "$@"
else
  "$root/run.sh" --check-only --stop-stage 5 "$@" # the later stages here build on the vectors
fi
((stop_stage > 8)) || exit 0

# shellcheck source=utils/stages.sh
. "$root/utils/stages.sh"
own_stages="stage=$stage first_checked=$stage stop_stage=$stop_stage"
open_experiment "$@"
eval "$own_stages"

if stage 9 "the PNN with more and less training data"; then
  step study_classes.py "$exp" training_shares
fi

if stage 10 "the PNN against eight other classifiers"; then
  step study_classes.py "$exp" classifiers
fi

if stage 11 "each group of features"; then
  step study_classes.py "$exp" feature_groups
fi

if stage 12 "report"; then
  step report_classes.py "$exp"
fi
