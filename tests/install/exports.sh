#!/usr/bin/env bash
# The libraries have their SONAMEs, and export what exported-names.sh lists and nothing else.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

# shellcheck source-path=SCRIPTDIR source=exported-names.sh
source "$here/exported-names.sh"

# names VERSION PATTERN...
names() {
    eval "printf '%s@@$1\n' ${*:2}"
}

# Of the sorted names that each library exported in release 0.1.0, so that no edit of the list can drop one.
declare -A released=(
    [shmem]=001f89e585fa2b25d6c70aa19a350e5397e02c13a56b77284ceb5b7aae0977c1
    [shmem-local]=9fadc9047b7ac7865876c9ee0ff8654f6d71178fc8f71938220896023c2d96af)

for library in shmem shmem-local; do
    file=$build_tree/lib/lib$library.so
    expect "$(readelf --dynamic "$file")" "soname: [lib$library.so.1]"
    nm --dynamic --defined-only --with-symbol-versions "$file" | awk '$2 != "A" { print $3 }' | sort >exported
    "names_in_${library/-/_}" | sort >promised
    diff promised exported || fail "lib$library.so lacks the names marked <, or has new ones marked >. See exported-names.sh."
    expect "$(grep '@@ISOSHMEM_1$' exported | LC_ALL=C sort | sha256sum)" "${released[$library]}"
done
