#!/usr/bin/env bash
# A missing dependency stops CMake, with the name of its package.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

# check_missing PACKAGES [OPTION...]
check_missing() {
    local output
    if output=$(cmake -S "$source_tree" -B out "${@:2}" 2>&1); then
        fail "CMake went on without $1."
    fi
    expect "$output"$'\n' "apt install $1"$'\n'
}

cat >finds-nothing <<END
#!/bin/sh
[ "\$1" = --version ] && exec pkg-config --version
END
chmod +x finds-nothing

libraries="libpmix-dev libhwloc-dev libjemalloc-dev libdw-dev libsodium-dev libarchive-dev zlib1g-dev libucx-dev"
check_missing "$libraries libfmt-dev nlohmann-json3-dev libcli11-dev catch2" -DPKG_CONFIG_EXECUTABLE="$scratch/finds-nothing" \
    -DCMAKE_DISABLE_FIND_PACKAGE_{fmt,nlohmann_json,CLI11,Catch2}=ON
check_missing pkg-config -DPKG_CONFIG_EXECUTABLE="$scratch/absent" -U 'CMAKE_DISABLE_*'
check_missing libcli11-dev -U PKG_CONFIG_EXECUTABLE -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON
