#!/usr/bin/env bash
# The general model: Whisper, tuned on pooled corpora, under a linear ladder. It needs torch: utils/install.sh encoder.
#
#   egs/general/run.sh --common-voice DIR --saarbruecken DIR --speechocean762 DIR     two corpora or more
#   egs/general/run.sh --stage 6                                                      go on with the last run
#
#   --common-voice DIR, --common-voice-2017 DIR, --saarbruecken DIR, --coswara DIR, --samromur DIR,
#   --speechocean762 DIR   each as its publisher lays it out; local/prepare_*.py --help shows how
#   --data [NAME=]DIR      any other data directory; may be repeated
#   --per-speaker N        the most utterances of one speaker (default: 6)
#   --exp DIR              where everything goes (default: exp_general)
#
# --test DIR, --stop-stage N, --conf DIR, --nj N, --cmd CMD, --device cuda and any setting go to the top-level run.sh.

set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)

# shellcheck disable=SC2034  # they are read by name
common_voice='' common_voice_2017='' saarbruecken='' coswara='' samromur='' speechocean762=''
data=() per_speaker=6 exp=exp_general stage=0 stop_stage=8 allow_pipes=false
options="common_voice common_voice_2017 saarbruecken coswara samromur speechocean762"
options+=" data per_speaker exp stage stop_stage allow_pipes"
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"
[[ $exp != -* ]] || exp=./$exp

if ((stage == 0)); then
  for name in common_voice common_voice_2017 saarbruecken coswara samromur; do
    [[ -n ${!name} ]] || continue
    "$root/local/prepare_${name%_2017}.py" --per-speaker "$per_speaker" -- "${!name}" "$exp/corpora/$name"
    data+=("$exp/corpora/$name")
  done
  if [[ -n $speechocean762 ]]; then
    "$root/local/prepare_speechocean762.py" -- "$speechocean762" "$exp/corpora/speechocean762"
    data+=("$exp/corpora/speechocean762/"{train,test})
  fi
  if ((${#data[@]})); then
    "$root/steps/pool_corpora.py" --per-speaker "$per_speaker" --exclude "$here/conf/excluded_speakers.txt" \
      --allow-pipes "$allow_pipes" "${data[@]}" "$exp/pooled"
  fi
fi
if [[ ! -d $exp/pooled ]]; then
  echo "$0: error: $exp holds no corpora yet. Name them, at stage 0; see --help" >&2
  exit 2
fi

"$root/run.sh" --recipe-conf="$here/conf" --exp="$exp" --train="$exp/pooled" --allow-pipes="$allow_pipes" \
  --stage="$stage" --stop-stage="$stop_stage" "$@"

if ((stop_stage >= 7)) && [[ -d $exp/calibration/encoder_ladder ]]; then
  echo "== Each corpus, by the fold that left it out" >&2
  "$root/steps/score.py" --settings "$exp/settings.json" "$exp/data/train" "$exp/calibration/encoder_ladder" "$exp/left_out"
fi
