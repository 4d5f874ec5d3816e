#!/usr/bin/env bash
# The environment module, from an installation that has been moved and through a link in a site's own tree.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

needs modulecmd environment-modules
prefix=$scratch/moved
install_and_move "$prefix"
mkdir -p site/isoshmem
ln -s "$prefix/share/modulefiles/isoshmem/$TEST_VERSION" site/isoshmem

module() {
    local commands
    commands=$(as_user modulecmd bash "$@")
    eval "$commands"
}

unset MANPATH LOADEDMODULES _LMFILES_
path_before=$PATH
for tree in "$prefix/share/modulefiles" "$scratch/site"; do
    export MODULEPATH=$tree
    module load isoshmem
    expect "$(command -v oshcc)" "$prefix/bin/oshcc"
    expect "$(pkg-config --cflags isoshmem)" "$prefix/"
    expect "$CMAKE_PREFIX_PATH" "$prefix"
    expect "$MANPATH" "$prefix/share/man:"
    as_user oshcc hello.c -o hello
    check_runs oshrun ./hello
    module unload isoshmem
    [[ $PATH == "$path_before" ]] || fail "Unloading left PATH as $PATH."
done
