# shellcheck shell=bash
# A real Slurm on the hosts alpha and beta, with all of its state in the private /run. For hosts.sh.

start_slurm() {
    local on=${on:?} state=/run/slurm host tries
    mkdir -p /run/munge $state/controller $state/alpha $state/beta
    (umask 077 && head -c 128 /dev/urandom >/run/munge/key)
    "$on" alpha munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed

    export SLURM_CONF=$state/slurm.conf
    echo "CgroupPlugin=cgroup/v1" >$state/cgroup.conf
    cat >$SLURM_CONF <<EOF
ClusterName=test
SlurmctldHost=alpha
SlurmUser=root
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmctldLogFile=$state/controller.log
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmdLogFile=$state/%n.log
SlurmdParameters=config_overrides
TmpFS=/run/tmp
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
KillWait=2
NodeName=alpha,beta CPUs=2
PartitionName=all Nodes=ALL Default=YES
EOF
    "$on" alpha slurmctld
    for host in alpha beta; do
        "$on" $host slurmd
    done

    for ((tries = 0; tries < 100; ++tries)); do
        [[ $("$on" alpha sinfo --noheader --format '%D %t') != "2 idle" ]] || return 0
        sleep 0.2
    done
    tail $state/*.log >&2
    return 1
}
