#!/usr/bin/env bash
# usage: hosts.sh BUILD_DIR
# Makes the hosts alpha and beta and runs jobs across them. `run` starts this as the first process of new
# network, mount and PID namespaces, so no packet gets out and everything ends with it.
set -euo pipefail
(($$ == 1)) || { echo "Start this through tests/cluster/run." >&2 && exit 2; }

here=$(dirname "$(readlink -f "$0")")
oshrun=$1/bin/oshrun
oshverify=$1/bin/oshverify
probe=$1/cluster/probe
with_mpi=$1/cluster/with_mpi
model_nic=$1/tests/nic/libmodel_nic.so
on=$here/enter-host
# shellcheck source-path=SCRIPTDIR source=checks.sh
source "$here/checks.sh"
# shellcheck source-path=SCRIPTDIR source=slurm.sh
source "$here/slurm.sh"

make_network() {
    mount -t tmpfs tmpfs /run
    mkdir /run/hosts /run/tmp
    export TMPDIR=/run/tmp
    echo "127.0.0.1 localhost" >/run/host-names
    mount --bind /run/host-names /etc/hosts
    echo "hosts: files" | cat - <(grep -v '^hosts:' /etc/nsswitch.conf) >/run/nsswitch.conf
    mount --bind /run/nsswitch.conf /etc/nsswitch.conf
    # As in many clusters, the launcher has one network (eth0) and the PEs have another (eth1).
    ip link add switch0 up type bridge
    ip link add switch1 up type bridge
    export UCX_NET_DEVICES=eth1 OMPI_MCA_oob_tcp_if_include=eth0 OMPI_MCA_btl_tcp_if_include=eth1
}

make_host() {
    local name=$1 number=$2 pid network
    unshare --net --uts --ipc --mount sleep infinity &
    pid=$!
    while [[ $(<"/proc/$pid/comm") != sleep ]]; do sleep 0.01; done
    echo "$pid" >"/run/hosts/$name"
    echo "10.77.0.$number $name" >>/run/host-names
    "$on" "$name" sh -ec "
        hostname $name
        mount -t sysfs sysfs /sys
        mount -t tmpfs tmpfs /dev/shm
        mount -t tmpfs tmpfs /run/tmp
        ip link set lo up"
    for network in 0 1; do
        ip link add "$name$network" type veth peer name eth$network netns "$pid"
        ip link set "$name$network" master switch$network up
        "$on" "$name" ip address add "10.77.$network.$number/24" dev eth$network
        # Without offload the packets have their size on the wire, which is what packet loss should act on.
        "$on" "$name" ip link set eth$network gso_max_segs 1 up
    done
}

check_mpirun() {
    local hosts=(--host "alpha:2,beta:2" -n 4) good="4 PEs on 2 nodes: correct"
    local mpirun=("$on" alpha mpirun.openmpi --allow-run-as-root -x UCX_NET_DEVICES --bind-to none "${hosts[@]}")
    local handed_over=("$on" alpha "$oshrun" --launcher mpirun "${hosts[@]}")

    expect succeeds "mpirun" "$good" "${mpirun[@]}" "$probe" traffic am am
    expect succeeds "oshrun hands over to mpirun, with settings" "$good" \
        env SHMEM_TRANSPORT=rma "${handed_over[@]}" --bind-to core --tag-output --timeout 30 "$probe" traffic rma any
    printf 'alpha\nbeta\n' >/run/hostfile
    expect succeeds "oshrun with a host file" "3 PEs on 2 nodes: correct" \
        "$on" alpha "$oshrun" --hostfile /run/hostfile -n 3 "$probe" traffic am am
    expect succeeds "oshrun gives mpirun the cores of each PE" "2 PEs on 2 nodes: correct" \
        "$on" alpha "$oshrun" --launcher mpirun --host alpha,beta --cores-per-pe 1 "$probe" traffic am am
    expect succeeds "mpirun takes that with --oversubscribe" "^1$" "$on" alpha \
        "$oshrun" --launcher mpirun --host alpha -n 2 --cores-per-pe 1 --oversubscribe printenv PMIX_RANK
    expect fails "mpirun, a killed PE" "(PE|rank) 3" "${handed_over[@]}" "$probe" killed

    if ! "$on" beta nft add table ip faults; then
        skip "packet loss" "this kernel has no nftables"
        return
    fi
    "$on" beta nft add chain ip faults arriving '{ type filter hook input priority 0; }'
    "$on" beta nft add rule ip faults arriving iif eth1 numgen inc mod 50 == 0 counter drop
    expect succeeds "packet loss" "$good" "${handed_over[@]}" "$probe" traffic am am
    expect succeeds "packets were lost" "packets [1-9]" "$on" beta nft list chain ip faults arriving
    "$on" beta nft flush chain ip faults arriving

    # What a full listen queue does: it resets a connection at its first word, and ignores some SYNs.
    local first_word="meta l4proto tcp @th,256,64 0x69736f73686d3031" host
    "$on" alpha nft add table ip faults
    "$on" alpha nft add chain ip faults arriving '{ type filter hook input priority 0; }'
    for host in alpha beta; do
        "$on" $host nft add rule ip faults arriving iif eth1 tcp flags == syn numgen inc mod 1000 == 1 drop
        "$on" $host nft "add rule ip faults arriving iif eth1 $first_word numgen inc mod 1000 == 0" \
            counter reject with tcp reset
    done
    expect succeeds "a reset handshake is tried again" "2 PEs on 2 nodes: correct" \
        "$on" alpha "$oshrun" --host alpha,beta -n 2 "$probe" traffic am am
    expect succeeds "a handshake was reset" "packets 1 " sh -c \
        "$on alpha nft list ruleset; $on beta nft list ruleset"
    for host in alpha beta; do
        "$on" $host nft delete table ip faults
    done
}

# Each host gets a container bridge with the same address, and a subnet on which the other is not to be found.
check_interfaces() {
    local job=("$on" alpha "$oshrun" --host "alpha,beta" -n 4) good="4 PEs on 2 nodes: correct" host number=0
    for host in alpha beta; do
        "$on" $host sh -ec "
            for pair in 0 1; do ip link add decoy\$pair up type veth peer name end\$pair; ip link set end\$pair up; done
            ip address add 172.17.0.1/16 dev decoy0
            ip address add 10.88.0.$((++number))/24 dev decoy1
            ip link add link eth1 name six up type macvlan
            ip address add fd77::$number/64 dev six nodad"
    done
    expect succeeds "sockets choose among several interfaces" "$good" env -u UCX_NET_DEVICES "${job[@]}" "$probe" traffic am am
    expect succeeds "sockets get past interfaces that lead nowhere" "tcp/six" \
        env UCX_NET_DEVICES=decoy0,decoy1,six "${job[@]}" "$oshverify" --checks-only
    expect succeeds "UCX_NET_DEVICES confines sockets to one interface" "tcp/eth1" "${job[@]}" "$oshverify" --checks-only
    for host in alpha beta; do
        "$on" $host sh -ec "ip link delete decoy0; ip link delete decoy1; ip link delete six"
    done
}

# Each PE sees two Slingshot NICs in its /sys, and with the model they work.
check_fast_nics() {
    local model=$here/../nic/on-model-nic
    local -x LACKING=none
    # shellcheck disable=SC2016 # the inner shell expands them
    local job=("$on" alpha env -u UCX_NET_DEVICES FI_TCP_IFACE=eth1 "$oshrun" --host "alpha,beta" -n 4 --bind-to none -x LACKING
        unshare --mount sh -ec 'mount -t tmpfs tmpfs /sys/class; mkdir -p /sys/class/cxi/cxi0 /sys/class/cxi/cxi1
            [ "$(hostname)" != "$LACKING" ] || rm -r /sys/class/cxi; exec "$@"' sh)
    local on_model=(env SHMEM_NETWORK=auto "$model" "$model_nic" slingshot)
    expect succeeds "auto takes Slingshot" "ofi on cxi, because every PE has a Slingshot NIC" \
        "${job[@]}" "${on_model[@]}" "$oshverify" --checks-only
    expect succeeds "the PEs of a host take different NICs" "PE 1: [a-z_]+: connected to PE . by cxi/cxi1" \
        env SHMEM_DEBUG=1 "${job[@]}" "${on_model[@]}" "$probe" traffic rma rma
    expect succeeds "a Slingshot that does not start gives a notice" "TCP beside a fast NIC: libfabric has no cxi" \
        "${job[@]}" "$probe" traffic am am
    expect succeeds "so does one that a host lacks" "PE 0: .*TCP beside a fast NIC: PE 2 has no" \
        env LACKING=beta "${job[@]}" "$probe" traffic am am
    expect succeeds "libfabric's TCP joins two hosts" "tcp;ofi_rxm/eth1" "$on" alpha env SHMEM_NETWORK=ofi \
        FI_PROVIDER=tcp "$oshrun" --host "alpha,beta" -n 4 "$oshverify" --checks-only
}

# As behind a router, no failing ARP request tells a host that the other has gone.
pin_neighbour() {
    local host=$1 neighbour=$2 address=$3
    "$on" "$host" ip neighbour replace "$address" dev eth1 nud permanent \
        lladdr "$("$on" "$neighbour" cat /sys/class/net/eth1/address)"
}

# A PE itself takes beta's ports off the switches. The PE that gets the blame must be on the other side.
check_partitions() {
    local job=(env SHMEM_PEER_TIMEOUT=5 "$on" alpha "$oshrun" --host "alpha,beta" -n 4)
    local unplug="nsenter --target 1 --net ip link set nomaster dev" trial scenario route launcher
    local named="isoshmem: PE ([01]: .*PE [23]|[23]: .*PE [01]) has not answered"
    pin_neighbour alpha beta 10.77.1.2
    pin_neighbour beta alpha 10.77.1.1
    expect fails "a partition of the PEs' network" "$named" "${job[@]}" "$probe" cut "$unplug beta1"
    ip link set beta1 master switch1
    expect fails "a partition before a first connection" "$named a request to connect" \
        "${job[@]}" "$probe" stranger "$unplug beta1"

    # Cut off from its own daemon, mpirun waits for TCP to give up. The PEs must not wait with it.
    for trial in "cut am" "stranger am" "stranger rma"; do
        read -r scenario route <<<"$trial"
        ip link set beta0 master switch0
        ip link set beta1 master switch1
        : >/run/partition
        "${job[@]}" -x "SHMEM_TRANSPORT=$route" "$probe" "$scenario" "$unplug beta1 && $unplug beta0" \
            &>/run/partition &
        launcher=$!
        expect succeeds "a partition of both networks ends the PEs ($trial)" "$named" sh -c "
            until grep -q isoshmem: /run/partition; do sleep 0.2; done
            while ps -L -C probe -o pid=,stat=,wchan=; do sleep 1; done
            cat /run/partition"
        { disown "$launcher" && kill -KILL "$launcher"; } 2>/dev/null || true
    done
}

check_slurm() {
    local good="4 PEs on 2 nodes: correct"
    local allocation=("$on" alpha salloc --quiet -N 2 -n 4)
    expect succeeds "srun --mpi=pmix" "$good" "$on" alpha srun -N 2 -n 4 --mpi=pmix -K "$probe" traffic am am
    expect succeeds "oshrun hands over to srun, with settings" "^0: $good" "${allocation[@]}" \
        "$oshrun" -n 4 -x SHMEM_TRANSPORT=rma --tag-output --timeout 60 --bind-to none "$probe" traffic rma any
    expect succeeds "oshrun gives srun the cores of each PE" "^2$" "${allocation[@]}" \
        "$oshrun" -n 2 --cores-per-pe 2 printenv SLURM_CPUS_PER_TASK
    expect succeeds "oshrun places PEs under Slurm" "^3: beta" "${allocation[@]}" \
        "$oshrun" -n 4 --host alpha,beta --tag-output hostname
    expect fails "srun without PMIx" "--mpi=pmix" "$on" alpha srun -N 2 -n 4 --mpi=none "$probe" traffic am am
    expect succeeds "srun --mpi=pmi2" "$good" "$on" alpha srun -N 2 -n 4 --mpi=pmi2 -K "$probe" traffic am am
    expect fails "srun --mpi=pmi2, an error" "SHMEM_TRANSPORT" \
        env SHMEM_TRANSPORT=pigeon "$on" alpha srun -N 2 -n 4 --mpi=pmi2 "$probe" traffic am am
    expect succeeds "oshrun gives srun two programs" "$good" "${allocation[@]}" \
        "$oshrun" -n 1 "$probe" traffic am am : -n 3 -x B=1 "$probe" traffic am am
    expect fails "srun, a killed PE" "(PE|task) 3" "${allocation[@]}" "$oshrun" -n 4 "$probe" killed
}

check_hydra() {
    local good="4 PEs on 2 nodes: correct" traffic=("$probe" traffic am am) launcher
    export HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$here/remote-shell
    expect succeeds "Hydra" "$good" "$on" alpha mpiexec.hydra -hosts alpha:2,beta:2 -n 4 "${traffic[@]}"
    expect succeeds "Hydra with -pmi-port" "$good" \
        "$on" alpha mpiexec.hydra -pmi-port -hosts alpha:2,beta:2 -n 4 "${traffic[@]}"
    expect succeeds "oshrun hands over to Hydra, with settings" "^\[0\] $good" "$on" alpha "$oshrun" --launcher hydra \
        --host alpha,beta -n 4 --round-robin --tag-output --timeout 30 -x SHMEM_TRANSPORT=rma "$probe" traffic rma any
    expect fails "Hydra, a killed PE" "(PE 3|BAD TERMINATION)" \
        "$on" alpha "$oshrun" --launcher hydra --host alpha,beta -n 4 "$probe" killed
    printf '%s\n' alpha alpha beta beta >/run/nodefile
    for launcher in hydra mpirun; do
        expect succeeds "oshrun gives $launcher two programs, on the hosts of PBS" "$good" env PBS_NODEFILE=/run/nodefile \
            "$on" alpha "$oshrun" --launcher $launcher --bind-to none -n 1 "${traffic[@]}" : -n 3 "${traffic[@]}"
    done
}

check_mpi_under_slurm() {
    local nodes start end
    for nodes in 1 2; do
        for start in mpi shmem; do
            for end in mpi shmem; do
                expect succeeds "srun -N $nodes, $start starts first and $end ends first" "2 PEs with MPI: correct" \
                    "$on" alpha srun -N $nodes -n 2 --mpi=pmix -K "$with_mpi" 2 $start $end
            done
        done
    done
    expect fails "srun, a global exit" "leaving" "$on" alpha srun -N 2 -n 4 --mpi=pmix -K "$with_mpi" 4 mpi global-exit
}

cd /
make_network
make_host alpha 1
make_host beta 2
export OMPI_MCA_plm_rsh_agent=$here/remote-shell
start_slurm
check_slurm
check_mpi_under_slurm
check_hydra
check_mpirun
check_interfaces
check_fast_nics
check_partitions
