#!/usr/bin/env bash
# pkg-config isoshmem, with an installation that has been moved.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

prefix="$scratch/moved here"
install_and_move "$prefix"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

as_user pkg-config --exact-version="$TEST_VERSION" isoshmem
flags=$(as_user pkg-config --cflags --libs isoshmem)
for program in hello local_block; do
    as_user sh -c "$CC $program.c -o $program $flags" # as make would
    check_runs "$prefix/bin/oshrun" "./$program"
done
[[ $(readelf --dynamic hello) != *shmem-local* ]] || fail "A program that does not need the local allocator has it."
