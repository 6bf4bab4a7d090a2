#!/usr/bin/env bash
# A real Slurm of one node, for tests. It listens on loopback only and keeps everything in a private folder.
# Needs Debian's slurm-wlm and munge.
#
#   eval "$(tests/slurm.sh start)"    # sets SLURM_CONF
#   tests/slurm.sh stop               # stops the cluster that SLURM_CONF names, and removes its folder
set -euo pipefail
PATH=$PATH:/usr/sbin

fail() {
  echo "$0: $*" >&2
  exit 1
}

# Succeeds as soon as the command does, within 30 s.
await() {
  for _ in {1..300}; do
    "$@" && return
    sleep 0.1
  done
  return 1
}

is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }
is_empty() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }
has_ended() { ! grep -qsF "$folder" "/proc/$1/cmdline"; }

write_conf() {
  local ports
  read -ra ports < <(python3 -c 'import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=${ports[0]}
SlurmdPort=${ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
KillWait=2
# The node claims more than the machine may have, so that requests are granted alike everywhere.
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000 Gres=gpu:1
PartitionName=main Nodes=node Default=YES State=UP
END
  mkfifo "$folder/gpu0" # Slurm wants a file for each GPU, and does not mind what it is
  echo "Name=gpu File=$folder/gpu0" >"$folder/gres.conf"
}

launch() {
  setsid "$@" </dev/null >"$folder/$1.log" 2>&1 &
  echo $! >>"$folder/daemons"
}

start() {
  for program in munged slurmctld slurmd sbatch; do
    command -v $program >/dev/null || fail "$program is missing. Install slurm-wlm and munge."
  done
  # The daemons listen on the address of the host's name.
  [[ $(getent ahostsv4 "$(hostname)") == 127.0.0.1\ * ]] || fail "$(hostname) must be 127.0.0.1 in /etc/hosts."
  folder=$(mktemp -d /tmp/slurm.XXXXXX) # short, because it holds sockets
  export SLURM_CONF=$folder/slurm.conf
  trap 'tail "$folder"/*.log >&2; stop_daemons' EXIT
  mkdir "$folder/state" "$folder/spool"
  write_conf
  (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
  # --force: munged would rather have a socket that all users can reach.
  launch munged --foreground --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
    --pid-file="$folder/munged.pid" --seed-file="$folder/munge.seed"
  await test -S "$folder/munge.socket" || fail "munged did not start."
  launch slurmctld -D -f "$SLURM_CONF"
  launch slurmd -D -N node -f "$SLURM_CONF"
  await is_idle || fail "the node did not come up."
  trap - EXIT
  echo "export SLURM_CONF=$SLURM_CONF"
}

stop_daemons() {
  tac "$folder/daemons" | while read -r pid; do
    has_ended "$pid" || kill "$pid"
    await has_ended "$pid" || kill -KILL "$pid"
  done
  rm -r "$folder"
}

stop() {
  folder=$(dirname "${SLURM_CONF:-}")
  [[ $folder == /tmp/slurm.* && -f $folder/daemons ]] || fail "SLURM_CONF does not name a cluster that this started."
  scancel --partition=main || true
  await is_empty || true
  stop_daemons
}

case ${1:-} in
  start | stop) "$1" ;;
  *) fail "say start or stop." ;;
esac
