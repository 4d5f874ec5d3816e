#!/usr/bin/env bash
# CPack's Debian package. It is unpacked into the scratch directory, not installed.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

[[ -z $TEST_SANITIZE ]] || skip "a sanitizer build is not for packaging."
needs dpkg-shlibdeps dpkg-dev
needs file file
pmix=$(ldd "$build_tree/lib/libshmem.so" | awk '/libpmix/ { print $3 }')
dpkg-query --search "$(realpath "$pmix")" >/dev/null 2>&1 || skip "this build's dependencies are not Debian's."

cpack -G DEB --config "$build_tree/CPackConfig.cmake" -B packages
package=packages/isoshmem_${TEST_VERSION}_$(dpkg --print-architecture).deb

depends=$(dpkg-deb --field "$package" Depends)
echo "Depends: $depends"
for library in libc6 libstdc++6 libpmix libhwloc libjemalloc libucx0 libdw1; do
    expect "$depends" "$library"
done
[[ $depends =~ g\+\+|clang ]] || fail "The package depends on no compiler."
# This machine built the package, so it must be able to install it.
printf 'Source: isoshmem\n\nPackage: isoshmem\nArchitecture: any\n' >control
dpkg-checkbuilddeps -d "$depends" control

as_user dpkg-deb --extract "$package" root
(cd root && find . ! -type d -printf '/%P\n') >files
if grep -v ^/opt/isoshmem/ files; then
    fail "These files are outside /opt/isoshmem, where another package may have them."
fi
for neighbour in openmpi-bin openmpi-common libopenmpi-dev libopenmpi3; do
    if dpkg-query --listfiles "$neighbour" 2>/dev/null | grep -Fxf files; then
        fail "$neighbour has these files too."
    fi
done

check_by_path "$scratch/root/opt/isoshmem"
