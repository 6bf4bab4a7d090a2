#!/usr/bin/env bash
# From data directories to ages, in stages. `./run.sh --help` lists the options, and conf/ holds the settings.
#
#   ./run.sh                                       a demo on synthetic voices, in exp_demo/
#   ./run.sh --train data/train --test data/test   your own data, in exp/
#   ./run.sh --stage 6                             go on with the last run, say after editing conf/backends.conf
#
# A step whose output is current does nothing, so repeating a command is always safe.
# `step X.py` stands for `steps/X.py --settings "$exp/settings.json"`. docs/steps.md shows the steps on their own.

# shellcheck disable=SC2154,SC2086  # the plan sets the variables; its lists are plain words, to be split
set -euo pipefail
root=$(dirname "$(realpath "$0")")
# shellcheck source=path.sh
. "$root/path.sh"
# shellcheck source=utils/stages.sh
. "$root/utils/stages.sh"
open_experiment "$@" # sets $exp, the data $sets, the $systems and what they need: see speaker_age/workflow/plan.py

if stage 0 "check the data"; then
  if $demo && [[ ! -d $exp/demo_corpus ]]; then
    "$root/local/prepare_demo.py" --nj $cores "$exp/demo_corpus"
  fi
  step check_data.py "$exp"
fi

if $need_feats && stage 1 "features and speech detection"; then
  # --ahead also computes what stage 5 needs from the audio, so that each recording is decoded only once.
  for set in $sets; do
    step compute_features.py --ahead="$ahead" "$exp/data/$set" "$exp/feats/$set"
  done
fi

if $need_ubm && stage 2 "universal background model"; then
  step train_ubm.py --from="$given_ubm" "$exp/feats/train" "$exp/ubm"
fi

if $need_extractor && stage 3 "Baum-Welch statistics"; then
  for set in $sets; do
    step compute_stats.py "$exp/feats/$set" "$exp/ubm" "$exp/stats/$set"
  done
  # --max-frames crops what the vectors see. The T-matrix still learns from whole utterances.
  if [[ $extractor_stats != train ]]; then
    step compute_stats.py --max-frames 0 "$exp/feats/train" "$exp/ubm" "$exp/stats/$extractor_stats"
  fi
fi

if $need_extractor && stage 4 "T-matrix"; then
  step train_extractor.py --from="$given_extractor" "$exp/stats/$extractor_stats" "$exp/extractor"
fi

if $need_adapters && stage 4 "adapters for the encoder"; then
  step train_adapters.py "$exp/data/train" "$exp/adapters"
fi

if stage 5 "utterance vectors"; then
  # Only back ends learn from the degraded copies of the training set; the UBM and the T-matrix do not.
  if $degraded_feats; then
    step compute_features.py --degraded true "$exp/data/train" "$exp/feats/train_degraded"
  fi
  if $degraded_stats; then
    step compute_stats.py "$exp/feats/train_degraded" "$exp/ubm" "$exp/stats/train_degraded"
  fi
  for each in $vectors; do
    IFS=: read -r source kind set <<<"$each"
    out=$exp/vectors/$kind/$set
    case $source in
      stats) step extract_ivectors.py "$exp/stats/$set" "$exp/extractor" "$out" ;;
      feats) step compute_vectors.py --ubm "$exp/ubm" $kind "$exp/feats/$set" "$out" ;;
      audio) step compute_vectors.py $kind "$exp/data/$set" "$out" ;;
      degraded_audio) step compute_vectors.py --degraded true $kind "$exp/data/train" "$out" ;;
      archives) step import_vectors.py $kind "$exp/data/$set" "$out" ;;
    esac
  done
fi

if stage 6 "back ends"; then
  for each in $systems; do
    IFS=: read -r system backend kinds training_sets <<<"$each"
    vector_folders "$kinds" "$training_sets"
    step train_backend.py --backend $backend "$exp/data/train" ${folders[@]+"${folders[@]}"} "$exp/backends/$system"
  done
  # Intervals need errors on speakers whom the UBM and T-matrix have not seen either, so stages 0 to 7 run on folds.
  if [[ -n $calibrated ]]; then
    step calibrate.py "$exp" $calibrated
  fi
fi

if stage 7 "scores and report"; then
  predictions=()
  for each in $systems; do
    IFS=: read -r system _ kinds _ <<<"$each"
    predictions+=("$exp/scores/$system")
    calibration=''
    [[ " $calibrated " != *" $system "* ]] || calibration=$exp/calibration/$system
    for set in $test_sets; do
      vector_folders "$kinds" $set
      out=$exp/scores/$system
      [[ $set == test ]] || out=$out/$set
      step apply_backend.py --data "$exp/data/$set" --calibration="$calibration" \
        "$exp/backends/$system" ${folders[@]+"${folders[@]}"} "$out"
    done
  done
  if $cross_validate; then
    step cross_validate.py "$exp"
  fi
  if [[ -n $scored_set ]]; then
    step score.py --also "$further_sets" --publish "$exp" "$exp/data/$scored_set" "${predictions[@]}" "$exp/report"
  elif [[ -z $test_sets$checked_stage ]]; then
    echo "Nothing to score: add --test DIR, or --folds 5 to cross-validate."
  fi
  if $sweep; then
    step sweep.py "$exp"
  fi
fi

if stage 8 "export a model"; then
  step export_model.py "$exp"
fi

# The experiments of Osman et al. 2023 (docs/osman2023.md), with --stop-stage 13. Their cells are calls of this script.
for number in 9 10 11 12 13; do
  if stage $number "the experiments of Osman et al."; then
    step run_grid.py "$exp" $number
  fi
done

if $demo; then
  echo "
These voices are synthetic, so the figures say nothing about real speech. For real voices:
  egs/speechocean762/run.sh             an open corpus, which it downloads (520 MB)
  ./run.sh --train DIR --test DIR       your own data: see docs/your_own_data.md"
fi
