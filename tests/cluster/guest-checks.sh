#!/usr/bin/env bash
# usage: guest-checks.sh BUILD_DIR
# Runs in the guest: jobs on real verbs, through a Soft-RoCE device on a dummy interface.
set -euo pipefail
[[ $HOSTNAME == guest ]] || { echo "Start this through tests/cluster/run." >&2 && exit 2; }

# shellcheck source-path=SCRIPTDIR source=checks.sh
source "$(dirname "$0")/checks.sh"
time_limit=60

ip link set lo up
ip link add wire type dummy
ip address add 10.77.0.1/24 dev wire
ip link set wire up
rdma link add rxe0 type rxe netdev wire
ulimit -l unlimited

# UCX 1.13 hangs on this device unless told which GID to use.
export UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 UCX_IB_GID_INDEX=0 SHMEM_SYMMETRIC_SIZE=64M SHMEM_LOCAL_SIZE=16M
job=("$1/bin/oshrun" -n 2 --virtual-nodes 2 "$1/cluster/probe")

expect succeeds "Soft-RoCE gets rma data with am atomics" "2 PEs on 2 nodes: correct" "${job[@]}" traffic rma am
expect succeeds "put and get complete while the target is stopped" "stopped target: correct" "${job[@]}" stopped
expect succeeds "the registration cache follows freed and reused addresses" "reused addresses: correct" \
    "${job[@]}" reuse cached
expect succeeds "so do transfers with the cache and paging off" "reused addresses: correct" \
    env SHMEM_REGISTRATION_CACHE=off SHMEM_ON_DEMAND_PAGING=off SHMEM_PREFETCH=on "${job[@]}" reuse uncached
expect succeeds "oshverify passes" "rc_verbs/rxe0" "$1/bin/oshrun" -n 2 --virtual-nodes 2 "$1/bin/oshverify"
expect succeeds "oshverify warns of TCP beside an RDMA device" "[Ww]arning.*TCP" \
    env UCX_TLS=tcp UCX_NET_DEVICES=lo "$1/bin/oshrun" -n 2 --virtual-nodes 2 "$1/bin/oshverify" --checks-only
# By default ofi_rxm asks for a longer completion queue than this device has.
on_ofi=(env FI_UNIVERSE_SIZE=16 SHMEM_NETWORK=ofi "$1/bin/oshrun" -n 2 --virtual-nodes 2)
expect succeeds "libfabric takes verbs, and oshverify passes" "verbs;ofi_rxm/rxe0" "${on_ofi[@]}" "$1/bin/oshverify" --checks-only
expect succeeds "put and get on verbs complete while the target is stopped" "stopped target: correct" \
    "${on_ofi[@]}" "$1/cluster/probe" stopped
# The limit leaves room for UCX's own buffers but not for the heap. It binds only without CAP_IPC_LOCK.
limited=(prlimit --memlock=$((256 << 20)) setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock "${job[@]}")
expect fails "a low limit on locked memory is named" "ulimit -l" env SHMEM_SYMMETRIC_SIZE=512M "${limited[@]}" traffic rma am
expect succeeds "a window that cannot be pinned takes the am route" "unpinned window: correct" \
    env SHMEM_ATOMICS=nic "${limited[@]}" unpinned
