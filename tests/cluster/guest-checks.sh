#!/usr/bin/env bash
# usage: guest-checks.sh BUILD_DIR
# Runs in the guest: short jobs on real verbs.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=checks.sh
source "$(dirname "$0")/checks.sh"
# shellcheck source-path=SCRIPTDIR source=soft-roce.sh
source "$(dirname "$0")/soft-roce.sh"
time_limit=60

export SHMEM_SYMMETRIC_SIZE=64M SHMEM_LOCAL_SIZE=16M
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
on_ofi=(env SHMEM_NETWORK=ofi "$1/bin/oshrun" -n 2 --virtual-nodes 2)
expect succeeds "libfabric takes verbs, and oshverify passes" "verbs;ofi_rxm/rxe0" "${on_ofi[@]}" "$1/bin/oshverify" --checks-only
expect succeeds "put and get on verbs complete while the target is stopped" "stopped target: correct" \
    "${on_ofi[@]}" "$1/cluster/probe" stopped
expect succeeds "a random program on verbs runs to its end" "^Network: ofi" \
    env SHMEM_INFO=1 TEST_LAYOUT=mixed-2on2 "${on_ofi[@]}" "$1/tests/random/random_program" 1 1
# The limit leaves room for UCX's own buffers but not for the heap. It binds only without CAP_IPC_LOCK.
limited=(prlimit --memlock=$((256 << 20)) setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock "${job[@]}")
expect fails "a low limit on locked memory is named" "ulimit -l" env SHMEM_SYMMETRIC_SIZE=512M "${limited[@]}" traffic rma am
expect succeeds "a window that cannot be pinned takes the am route" "unpinned window: correct" \
    env SHMEM_ATOMICS=nic "${limited[@]}" unpinned
