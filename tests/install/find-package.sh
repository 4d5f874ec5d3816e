#!/usr/bin/env bash
# find_package(Isoshmem), with an installation that has been moved.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

prefix="$scratch/moved here"
install_and_move "$prefix"

as_user cmake -S consumer -B out -DCMAKE_PREFIX_PATH="$prefix" -DWANTED_VERSION="$TEST_VERSION"
as_user cmake --build out
[[ $(readelf --dynamic out/hello) != *shmem-local* ]] || fail "Isoshmem::shmem brings in the local allocator."
check_runs "$prefix/bin/oshrun" out/hello
check_runs "$prefix/bin/oshrun" out/histogram
as_user ctest --test-dir out --output-on-failure --no-tests=error

if refusal=$(as_user cmake out -DWANTED_VERSION=99 2>&1); then
    fail "Version $TEST_VERSION was taken for 99."
fi
expect "$refusal" "version: $TEST_VERSION"
