#!/usr/bin/env bash
# FetchContent from a git URL. It compiles the whole library again, so that part needs --build.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

needs git git
mkdir repository
(cd "$source_tree" && cp -r CHANGELOG.md CMakeLists.txt LICENSE README.md cmake docs examples include packaging src tools "$scratch/repository")
chmod -R a+rwX repository
as_user mkdir git
git=(as_user git --git-dir git --work-tree repository -c user.name=test -c user.email=test@localhost)
"${git[@]}" init --quiet --initial-branch main
"${git[@]}" add .
"${git[@]}" commit --quiet --message Sources

unset CFLAGS CXXFLAGS
as_user cmake -S consumer -B out -DREPOSITORY="file://$scratch/git" -DISOSHMEM_WERROR=ON

grep -qx CMAKE_BUILD_TYPE:STRING= out/CMakeCache.txt || fail "The parent's build type was set."
if grep -E '^(UCX|PMIX|HWLOC|JEMALLOC|LIBDW|CPACK)_|^ISOSHMEM_(TESTS|EXAMPLES|INSTALL):BOOL=ON' out/CMakeCache.txt; then
    fail "These are in the parent's cache."
fi
for file in compile_commands.json CPackConfig.cmake; do
    [[ ! -e out/$file ]] || fail "The parent did not ask for $file."
done
as_user cmake --install out --prefix installed
[[ ! -e installed ]] || fail "The parent installs our files unasked."

as_user cmake out -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
command_for() { grep "\"command\".*$1\"" out/compile_commands.json; }
expect "$(command_for /oshinfo/main.cpp)" " -O3 "
expect "$(command_for /histogram.cpp)" "-std=gnu++20"
for program in hello.c histogram.cpp; do
    command=$(command_for "/$program")
    expect "$command" /isoshmem-src/include
    [[ ! $command =~ \ -[DOWf]|/isoshmem-src/src ]] || fail "Our flags reach the parent: $command"
done

if [[ ${1:-} == --build ]]; then
    # Any build type turns our -O3 off, and this one adds no flags.
    as_user cmake out -DCMAKE_BUILD_TYPE=None -DISOSHMEM_INSTALL=ON
    as_user cmake --build out
    check_runs out/_deps/isoshmem-build/bin/oshrun out/hello
    check_runs out/_deps/isoshmem-build/bin/oshrun out/histogram
    as_user ctest --test-dir out --output-on-failure --no-tests=error
    as_user cmake --install out --prefix installed
    rm -r out
    check_by_path "$scratch/installed"
fi
