#!/usr/bin/env bash
# Start a one-node SLURM on loopback, run the smoke pipeline through it and locally, compare the
# tables, and stop it. Run as root on a throwaway machine that has Debian's slurm-wlm and munge:
#
#     uv run tests/workflow/on_slurm.sh [more arguments for both runs]
set -euo pipefail

refuse() {
    echo "Refused: $1" >&2
    exit 2
}

conf=/etc/slurm/slurm.conf # the executor plugin drops SLURM_CONF, so no other place works
[[ -z ${SLURM_CONF:-}${SLURM_CONF_SERVER:-} ]] || refuse "this shell points to a SLURM configuration."
for path in $conf /etc/slurm-llnl/slurm.conf /usr/local/etc/slurm.conf /run/slurm/conf/slurm.conf; do
    [[ ! -e $path && ! -L $path ]] || refuse "this machine has a SLURM configuration, $path."
done
! pgrep -x 'slurm(ctl)?d' >/dev/null || refuse "SLURM is running on this machine."
((EUID == 0)) || refuse "starting SLURM needs root."
for program in munged mungekey slurmctld slurmd optpolicy; do
    command -v $program >/dev/null || refuse "$program is not on the PATH."
done

work=$(mktemp -d)
chmod 755 "$work"
daemons=()
stop() {
    scancel --user root 2>/dev/null || true
    ((${#daemons[@]} == 0)) || kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -f $conf
    echo "Logs and outputs are in $work"
}

mkdir -p "$work"/{state,spool,cluster,local} "$(dirname $conf)"
host=$(hostname -s)
set -o noclobber
cat >$conf <<CONF
ClusterName=optpolicy
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=root
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
JobCompType=jobcomp/filetxt
JobCompLoc=$work/jobs.txt
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc --all) RealMemory=$(free -m | awk '/^Mem:/ {print $2}')
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
trap stop EXIT

start() {
    "$@" >"$work/$1.log" 2>&1 &
    daemons+=($!)
}
mungekey --create --keyfile "$work/munge.key"
start munged --foreground --force --key-file "$work/munge.key" --socket "$work/munge.socket" \
    --pid-file "$work/munge.pid" --seed-file "$work/munge.seed"
timeout 30 bash -c 'until [[ -S $0 ]]; do sleep 0.2; done' "$work/munge.socket"
start slurmctld -D
start slurmd -D
timeout 60 bash -c 'until [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; do sleep 1; done'

quick=--slurm-init-seconds-before-status-checks=5 # safe with the default MinJobAge
(cd "$work/cluster" && optpolicy run --profile slurm $quick --configfile smoke.yaml "$@")
(cd "$work/local" && optpolicy run --configfile smoke.yaml "$@")

completed=$(grep -c JobState=COMPLETED "$work/jobs.txt")
compared=0
while read -r table; do
    grep -q '"timed": true' "$work/local/${table%.csv}.json" && continue
    cmp "$work/local/$table" "$work/cluster/$table"
    compared=$((compared + 1))
done < <(cd "$work/local" && find results -name '*.csv')
((compared > 0))
echo "SLURM completed $completed jobs, and all $compared tables equal the local run's."
