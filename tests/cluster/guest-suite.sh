#!/usr/bin/env bash
# usage: guest-suite.sh BUILD_DIR
# Runs in the guest: the API, ordering and random tests on real verbs, through libfabric and through UCX.
set -euo pipefail

# shellcheck source-path=SCRIPTDIR source=checks.sh
source "$(dirname "$0")/checks.sh"
# shellcheck source-path=SCRIPTDIR source=soft-roce.sh
source "$(dirname "$0")/soft-roce.sh"
time_limit=400

export SHMEM_SYMMETRIC_SIZE=256M SHMEM_LOCAL_SIZE=16M TEST_LAYOUT=mixed-2on2
for network in ofi ucx; do
    job=(env SHMEM_NETWORK="$network" SHMEM_INFO=1 "$1/bin/oshrun" -n 2 --virtual-nodes 2)
    for tests in '[memory],[waiting],[contexts],[teams],[collectives],[windows],[requests],[indexed]' '[ordering]'; do
        expect succeeds "$tests on $network" "^Network: $network" "${job[@]}" "$1/tests/api/api_tests" "$tests"
    done
    expect succeeds "random programs on $network" "^Network: $network" "${job[@]}" "$1/tests/random/random_program" 1 2
done
