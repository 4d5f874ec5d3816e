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

for library in shmem shmem-local; do
    file=$build_tree/lib/lib$library.so
    expect "$(readelf --dynamic "$file")" "soname: [lib$library.so.1]"
    nm --dynamic --defined-only --with-symbol-versions "$file" | awk '$2 != "A" { print $3 }' | sort >exported
    "names_in_${library/-/_}" | sort >promised
    diff promised exported || fail "lib$library.so lacks the names marked <, or has new ones marked >. See exported-names.sh."
done
