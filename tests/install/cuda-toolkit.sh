#!/usr/bin/env bash
# The CUDA toolkit is found wherever its nvcc lies, and one that does not work only costs the programs with kernels.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

# check with|without NVCC [WARNING]
# Leaves the commands of the build in $commands.
check() {
    local output
    output=$(cmake -S "$source_tree" -B out -G Ninja "-DISOSHMEM_NVCC=$2" 2>&1) || fail "$2 stopped CMake: $output"
    if (($# > 2)); then expect "$output" "$3"; else [[ $output != *"GPU kernels"* ]] || fail "$output"; fi
    commands=$(ninja -C out -t commands)
    for source in gpu_stencil.cu kernel.cu device/declarations.cpp; do
        [[ $commands == *"$source"* ]] && built=with || built=without
        [[ $built == "$1" ]] || fail "With $2, the build is $built $source."
    done
}

# script NAME <BODY
script() {
    { echo '#!/bin/sh' && cat; } >"$1"
    chmod +x "$1"
}

needs ninja ninja-build
check without OFF
check without "$scratch/absent" "cannot compile a kernel"

script refuses <<<'echo "error: unsupported GNU version" >&2; exit 1'
check without "$scratch/refuses" "unsupported GNU version"

toolkit="$scratch/far away"
mkdir -p "$toolkit"/{include,lib}
script imitation <<END
echo '#\$ INCLUDES="-I$toolkit/include"' >&2
echo '#\$ LIBRARIES=  "-L$toolkit/lib/stubs" "-L$toolkit/lib"' >&2
END
# Where a toolkit is among the system's libraries, none is incomplete.
if [[ $(cc -print-file-name=libcudart_static.a) != /* ]]; then
    check without "$scratch/imitation" "lacks cuda.h or libcudart_static.a"
fi
touch "$toolkit"/{include/cuda.h,lib/libcudart_static.a}
check with "$scratch/imitation"
expect "$commands" "$toolkit/include"
expect "$commands" "$toolkit/lib/libcudart_static.a"

real=$(sed -n 's/^ISOSHMEM_NVCC_THAT_WORKS:INTERNAL=//p' "$build_tree/CMakeCache.txt")
if [[ $real ]]; then
    script wrapper <<<"exec '$real' \"\$@\""
    check with "$scratch/wrapper"
    [[ $commands != *"$toolkit"* ]] || fail "Another nvcc kept the toolkit of the one before."
fi
