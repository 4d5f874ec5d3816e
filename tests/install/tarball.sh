#!/usr/bin/env bash
# CPack's tarball.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

cpack -G TGZ --config "$build_tree/CPackConfig.cmake" -B packages
as_user tar -xzf packages/isoshmem-*.tar.gz
check_by_path "$scratch/isoshmem-$TEST_VERSION-linux-$(uname -m)"
