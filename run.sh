#!/usr/bin/env bash
# From data directories to ages, in stages. `./run.sh --help` lists the options, and conf/ holds the settings.
#
#   ./run.sh                                       a demo on synthetic voices, in exp_demo/
#   ./run.sh --train data/train --test data/test   your own data, in exp/
#   ./run.sh --stage 6                             go on with the last run, say after editing conf/backends.conf
#
# A step whose settings and inputs are unchanged does nothing, so repeating a command is always safe.

# shellcheck disable=SC2154,SC2086  # the plan sets the variables; its lists are plain words, to be split
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=path.sh
. "$root/path.sh"

case " $* " in *" --help "* | *" -h "*) exec "$root/steps/open_experiment.py" --help ;; esac
exp=$("$root/steps/open_experiment.py" --locate "$@")
exec 9>>"$exp/.lock" # held until the last step ends, so that two runs cannot mix their files
plan=$("$root/steps/open_experiment.py" "$@")
eval "$plan" # the stages to run, and the $sets, $kinds of vector and other parts that the $systems need

step() { "$root/steps/$1" --settings "$exp/settings.json" "${@:2}"; }
stage() { ((stage <= $1 && $1 <= stop_stage)) && echo "== Stage $1: $2" >&2; }

# Intervals need errors on speakers whom the UBM and T-matrix have not seen either, so all is retrained on folds.
calibrate() {
  step hold_out.py "$exp" "$@"
  step calibrate.py "$exp" "$@"
}

score() {
  ((folds == 0)) || step cross_validate.py "$exp"
  step score.py "$exp"
}

if stage 0 "check the data"; then
  if $demo && [[ ! -d $exp/demo_corpus ]]; then
    "$root/local/prepare_demo.py" "$exp/demo_corpus"
  fi
  step check_data.py "$exp"
fi

if $need_feats && stage 1 "features and speech detection"; then
  step compute_features.py "$exp/data" "$exp/feats" --sets $sets
fi

if $need_ubm && stage 2 "universal background model"; then
  step train_ubm.py --from-model="$given_model" "$exp/feats/train" "$exp/ubm"
fi

if $need_stats && stage 3 "Baum-Welch statistics"; then
  step compute_stats.py "$exp/feats" "$exp/ubm" "$exp/stats" --sets $sets
  # --max-frames crops what the vectors see. The T-matrix still learns from whole utterances.
  if $need_extractor && [[ $extractor_stats != train ]]; then
    step compute_stats.py --whole true "$exp/feats/train" "$exp/ubm" "$exp/stats/$extractor_stats"
  fi
fi

if $need_extractor && stage 4 "T-matrix"; then
  step train_extractor.py --from-model="$given_model" "$exp/stats/$extractor_stats" "$exp/extractor"
fi

if stage 5 "utterance vectors"; then
  for kind in $kinds; do
    step compute_vectors.py "$exp" "$kind"
  done
fi

if stage 6 "back ends"; then
  step train_backends.py "$exp" $systems
  [[ -z $fusions ]] || calibrate $fusions
fi

if stage 7 "scores and report"; then
  score
fi

if [[ -n $exported ]] && stage 8 "export $exported"; then
  if [[ " $fusions " != *" $exported "* ]]; then
    calibrate "$exported"
    score >/dev/null # the report gains the intervals' coverage
  elif ((stage == 8)); then
    score >/dev/null # the model quotes the report, which must be current
  fi
  step export_model.py "$exp" "$exported"
  echo "Use it with: . ./path.sh; speaker-age predict --model $(printf %q "$exp/model") recording.wav"
elif stage 8 "export"; then
  echo "No model was exported: one has to work from audio, and none of these systems does alone."
  [[ ! -d $exp/model ]] || echo "$exp/model is still that of an earlier run."
fi

# The experiments of Osman et al. 2023 (docs/osman2023.md), with --stop-stage 13. Their cells are calls of this script.
if stage 9 "error against the number of frames"; then
  step run_grid.py "$exp" 9
fi

if stage 10 "frames from the beginning, middle or end"; then
  step run_grid.py "$exp" 10
fi

if stage 11 "training length against test length"; then
  step run_grid.py "$exp" 11
fi

if stage 12 "pooled features against i-vectors"; then
  step run_grid.py "$exp" 12
fi

if stage 13 "LSSVR against the RBF network, and the whole report"; then
  step run_grid.py "$exp" 13
fi

if $demo; then
  echo "
These voices are synthetic, so the figures say nothing about real speech. For real voices:
  egs/speechocean762/run.sh             an open corpus, which it downloads (520 MB)
  ./run.sh --train DIR --test DIR       your own data: see docs/your_own_data.md"
fi
