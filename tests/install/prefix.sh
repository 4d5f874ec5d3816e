#!/usr/bin/env bash
# cmake --install, to a prefix that is then moved to an awkward name.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

prefix="$scratch/moved, with a space"
install_and_move "$prefix"
diff -r "$source_tree/include" "$prefix/include"
cmp "$source_tree/LICENSE" "$prefix/share/doc/isoshmem/LICENSE"
for page in "$prefix"/share/doc/isoshmem/{README.md,docs/*.md}; do
    while read -r link; do
        [[ -e ${page%/*}/$link ]] || fail "$page has a link to $link, which is not installed."
    done < <(grep -oP '\]\(\K[\w./-]+(?=[#)])' "$page")
done

paths=$(
    grep -rIh '' "$prefix/bin" "$prefix/lib" "$prefix/share/modulefiles"
    readelf --dynamic "$prefix"/lib/*.so.1 "$prefix"/bin/osh{run,info} | grep PATH
    find "$prefix" -type l -printf '%l\n'
)
for origin in "$scratch/first" "$build_tree"/{bin,lib,include} "$source_tree/include"; do
    [[ $paths != *"$origin"* ]] || fail "The installation refers to $origin."
done

check_by_path "$prefix"
expect "$(as_user "$prefix/bin/oshinfo")" "Isoshmem $TEST_VERSION"

command=$(as_user "$prefix/bin/shmemcc" --showme local_block.c -o local_block)
as_user sh -c "$command"
check_runs "$prefix/bin/shmemrun" ./local_block

if [[ -z ${TEST_SANITIZE:-} ]]; then # it does not go with a sanitizer
    as_user "$prefix/bin/oshcc" --races local_block.c -o instrumented
    check_runs "$prefix/bin/oshrun" ./instrumented
fi

# Builds that were written for Open MPI or Sandia OpenSHMEM.
cp "$here"/{old_build/CMakeLists.txt,../launcher/old_names.c} .
as_user cmake -S . -B old-build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_SKIP_RPATH=ON \
    -DCMAKE_C_FLAGS="${TEST_SANITIZE:+-fsanitize=$TEST_SANITIZE}" >/dev/null
as_user cmake --build old-build >/dev/null
for library in oshmem sma; do
    LD_LIBRARY_PATH=$prefix/lib check_runs "$prefix/bin/oshrun" old-build/with_$library
done

mkdir links
ln -s "$prefix/bin/oshCC" links/inner
ln -s inner links/outer
expect "$(as_user links/outer --showme:version)" "(Language: C++)"
expect "$(as_user links/outer --showme:incdirs)" "$prefix/include"
