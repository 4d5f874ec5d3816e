#!/usr/bin/env bash
# usage: aarch64.sh BUILD_DIR KERNEL
# Boots an AArch64 kernel under QEMU, with no network, to run aarch64-init on what scripts/test-aarch64 has built.
set -euo pipefail
build=$1
root=$build/initramfs

rm -rf "$root"
mkdir -p "$root"/{bin,dev,proc,sys,tmp,build/tests}
cp "$build/sysroot/bin/busybox" "$root/bin"
cp "$(dirname "$0")/aarch64-init" "$root/init"
(cd "$build/sysroot" && find lib usr/lib -name '*.so*' -print0 | cpio --quiet --null -pd "$root")
(cd "$build" && find bin lib tests/api/api_tests tests/harness/*.so tests/random/random_program -print0 |
    cpio --quiet --null -pd "$root/build")
(cd "$root" && find . | cpio --quiet --create --format newc >"$build/initramfs.cpio")

timeout 1800 qemu-system-aarch64 -machine virt -accel tcg -cpu neoverse-n1 -smp 2 -m 4G -nic none -nographic \
    -no-reboot -kernel "$2" -initrd "$build/initramfs.cpio" -append "loglevel=1 panic=-1 mitigations=off" </dev/null |
    tee "$build/console"
grep -q '^All jobs have passed' "$build/console"
