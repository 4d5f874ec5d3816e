# shellcheck shell=bash
# What the tests of installing share. A test starts in a scratch directory with copies of the sample programs.
set -euo pipefail
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
source_tree=${here%/*/*}
build_tree=${TEST_BUILD:?run this test through ctest}

umask 022
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
chmod 777 "$scratch"
cd "$scratch"
cp -r --no-preserve=mode "$here/consumer" "$here/local_block.c" "$source_tree/examples/hello.c" .
cp hello.c consumer

export HOME=$scratch TMPDIR=$scratch UCX_NET_DEVICES=lo LC_ALL=C
unset LD_LIBRARY_PATH SHMEM_CC SHMEM_CXX OSHMEM_CC OSHMEM_CXX CMAKE_BUILD_TYPE CMAKE_EXPORT_COMPILE_COMMANDS DESTDIR
if [[ ${LSAN_OPTIONS:-} ]]; then
    # The checkout may be closed to the user.
    cp --no-preserve=mode "$source_tree/tests/leaks.supp" .
    LSAN_OPTIONS+=:suppressions=$scratch/leaks.supp
fi

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "Skipped: $*"
    exit 77
}

# needs PROGRAM PACKAGE
needs() {
    command -v "$1" >/dev/null || skip "$1 ($2) is not installed."
}

# expect TEXT PART
expect() {
    [[ $1 == *"$2"* ]] || fail "Expected '$2' in: $1"
}

# Commands that run the rest of their arguments: without our build's files in view, and without privileges.
# shellcheck disable=SC2016 # for the inner shell
hide=(sh -ec 'for tree in "$1/bin" "$1/lib" "$2/include"; do mount -t tmpfs none "$tree"; done; shift 2; exec "$@"'
    hide "$build_tree" "$source_tree")
if ((EUID == 0)); then
    hide=(unshare --mount "${hide[@]}")
    demote=(setpriv --reuid 65534 --regid 65534 --clear-groups)
else
    hide=(unshare --mount --map-current-user --keep-caps "${hide[@]}" setpriv --ambient-caps -all)
    demote=()
fi
if ! "${hide[@]}" true 2>/dev/null; then
    echo "No mount namespace can be made here, so the build tree stays in view."
    hide=()
fi

as_user() {
    "${hide[@]}" "${demote[@]}" "$@"
}

# install_and_move PREFIX
install_and_move() {
    cmake --install "$build_tree" --prefix "$scratch/first" >/dev/null
    mv "$scratch/first" "$1"
}

# check_runs OSHRUN PROGRAM
# The sample programs check their own results, and each PE prints a line.
check_runs() {
    local place output
    for place in --launcher=local --virtual-nodes=2; do
        output=$(as_user "$1" -n 2 --timeout 60 "$place" "$2")
        expect "$output" "PE 0 of 2"
        expect "$output" "PE 1 of 2"
    done
}

# check_by_path PREFIX
# Builds and runs a program as someone does who has only changed PATH.
check_by_path() {
    local PATH=$1/bin:$PATH
    as_user oshcc -O2 hello.c -o hello
    expect "$(as_user ldd hello)" "$1/lib/libshmem.so.1"
    check_runs oshrun ./hello
}
