# shellcheck shell=bash disable=SC2154  # the sourcing script sets $root, and the plan sets the rest
# The functions that a run.sh is written with. speaker_age/workflow/step_server.py is the other end of them.

# open_experiment OPTION...: lock the experiment that run.sh's options mean, and set the variables of its plan.
open_experiment() {
  local option folder plan
  for option; do
    case $option in --help | -h) exec "$root/steps/open_experiment.py" --help ;; esac
  done
  folder=$(mktemp -d)
  mkfifo "$folder/replies"
  # shellcheck disable=SC2094  # it is a pipe, with one end for each side
  exec 7> >(exec "$root/steps/open_experiment.py" "$@" 7<&0 </dev/null 8>"$folder/replies") 8<"$folder/replies"
  rm -r "$folder"
  trap 'interrupted=true' INT # wait for the step to say its last words
  IFS= read -r -d '' plan <&8 || {
    wait $! 2>/dev/null || exit # the status of its refusal
    exit 1
  }
  eval "$plan"
}

# stage N TITLE: whether stage N's steps are to be called. Before --stage they only check that their outputs are current.
stage() {
  checked_stage=''
  (($1 <= stop_stage && $1 >= first_checked)) || return 1
  if (($1 >= stage)); then
    echo "== Stage $1: $2" >&2
  else
    checked_stage=$1
    (($1 <= last_checked))
  fi
}

# step PROGRAM ARGUMENT...: the same as steps/PROGRAM --settings EXP/settings.json ARGUMENT..., without its start-up.
step() {
  local status
  printf '%s\0' $(($# + 3)) "$checked_stage" "$root/steps/$1" --settings "$exp/settings.json" "${@:2}" >&7
  IFS= read -r -d '' status <&8 || status=1
  ! ${interrupted:-false} || exit 130
  return "$status"
}

# vector_folders KIND,... SET,...: set the array $folders to where those vectors lie.
vector_folders() {
  local kind set
  folders=()
  for kind in ${1//,/ }; do
    for set in ${2//,/ }; do folders+=("$exp/vectors/$kind/$set"); done
  done
}
