#!/usr/bin/env bash
# usage: guest.sh BUILD_DIR SCRIPT SECONDS MEMORY
# Boots Debian's kernel under QEMU, with no network and with this machine's files read-only, to run
# a script of this folder. The kernel package is unpacked in the build directory, not installed.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
build=$1
script=$here/$2
kernel=$build/cluster/kernel
modules=(virtio_pci 9pnet_virtio 9p dummy crc32_generic rdma_rxe rdma_ucm)

download_kernel() {
    local package
    package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
    [[ -n $package ]] && apt-get download -qq "$package"
}

unpack_kernel() (
    rm -rf "$kernel"
    mkdir -p "$kernel"
    cd "$kernel"
    if ! download_kernel; then # The package lists are missing or out of date.
        if ((EUID == 0)); then apt-get update -qq; else sudo -n apt-get update -qq; fi
        download_kernel
    fi
    dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards './boot/vmlinuz-*' '*/modules.*' '*/kernel/crypto' \
        '*/kernel/lib' '*/kernel/net' '*/fs/9p' '*/fs/netfs' '*/drivers/virtio' '*/drivers/infiniband' \
        '*/drivers/net/dummy.ko*' '*/fs/fscache' '*/fs/configfs'
    rm ./*.deb
    depmod --basedir . "$(basename lib/modules/*)" 2>/dev/null
    mv boot/vmlinuz-* vmlinuz
)

# Prints the modules and what they need, in loading order, as paths within the unpacked package.
module_files() {
    modprobe --dirname "$kernel" --set-version "$(basename "$kernel"/lib/modules/*)" --show-depends --all \
        "${modules[@]}" | grep -o 'lib/modules/[^ ]*' | awk '!seen[$0]++'
}

make_initramfs() (
    local root=$build/cluster/initramfs module
    rm -rf "$root"
    mkdir -p "$root"/{bin,host,modules}
    cd "$root"
    cp /bin/busybox bin/
    cp "$here/guest-init" init
    for module in $(module_files); do
        cp "$kernel/$module" modules/
        basename "$module" >>modules/order
    done
    printf '%s\n' "$script" "$build" >to-run
    find . | cpio --quiet --create --format newc >../initramfs.cpio
)

[[ -f $kernel/vmlinuz ]] || unpack_kernel
make_initramfs

console=$build/cluster/console
timeout "$3" qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m "$4" -nic none -display none -monitor none -no-reboot \
    -serial "file:$console" -kernel "$kernel/vmlinuz" -initrd "$build/cluster/initramfs.cpio" \
    -append "console=ttyS0 loglevel=1 panic=-1 mitigations=off" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap || true
tr -d '\r' <"$console" | grep -v -e '^finished$' -e 'reboot: '
grep -q '^finished' "$console"
