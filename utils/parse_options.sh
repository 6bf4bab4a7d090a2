# shellcheck shell=bash
# Source this after giving each of a script's own options a default, and naming them in $options:
#
#   corpus= stage=0 options="corpus stage"
#   . "$root/utils/parse_options.sh"
#
# --corpus DIR and --corpus=DIR then set $corpus. Every other argument is left in "$@", to be passed on.
# An option whose default is an array may be repeated. --help prints the comment at the top of the script.

set_option() {
  if [[ $(declare -p "$option_name" 2>/dev/null) == "declare -a"* ]]; then
    eval "$option_name+=(\"\$1\")"
  else
    printf -v "$option_name" %s "$1"
  fi
}

passed_on=()
while (($#)); do
  option_name=${1%%=*}
  option_name=${option_name#--}
  option_name=${option_name//-/_}
  if [[ $1 == --help || $1 == -h ]]; then
    sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$0"
    exit 0
  elif [[ $1 != --* || " ${options:?} " != *" $option_name "* ]]; then
    passed_on+=("$1")
  elif [[ $1 == *=* ]]; then
    set_option "${1#*=}"
  elif (($# > 1)); then
    set_option "$2"
    shift
  else
    echo "$0: error: $1 needs a value; see --help" >&2
    exit 2
  fi
  shift
done
set -- ${passed_on[@]+"${passed_on[@]}"}

for option_name in stage stop_stage; do
  if [[ ! ${!option_name:-0} =~ ^(0|[1-9][0-9]*)$ ]]; then
    echo "$0: error: --${option_name//_/-} takes a number; see --help" >&2
    exit 2
  fi
done
