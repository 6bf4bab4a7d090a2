#!/usr/bin/env bash
# Usage: utils/keep_corpus.sh EXP CORPUS
# Notes which corpus a recipe is about to prepare into EXP, and refuses another one once EXP has been trained.
set -euo pipefail

if (($# != 2)); then
  sed -n '2,3s/^# //p' "$0"
  exit
fi

[[ -d $2 ]] || exit 0 # the preparer shows the layout that it expects
corpus=$(cd -- "$2" && pwd -P) note=$1/.corpus
if [[ -d $1/data/train && -f $note && $(<"$note") != "$corpus" ]]; then
  echo "run.sh: error: $1 was trained on $(<"$note"). For other data, add --exp NEW_DIR." >&2
  exit 1
fi
mkdir -p -- "$1"
printf %s "$corpus" >"$note"
