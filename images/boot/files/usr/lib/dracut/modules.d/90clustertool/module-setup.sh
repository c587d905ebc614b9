#!/bin/bash
# A dracut module: finds the root file system on the boot node, as the clustertool.* kernel arguments say.
# shellcheck disable=SC2154 # dracut sets moddir.

check() {
    return 255 # Only when asked for.
}

depends() {
    echo base
}

installkernel() {
    instmods '=drivers/net/ethernet' '=drivers/net/phy' '=drivers/net/mdio' virtio_net hv_netvsc vmxnet3 xen-netfront
    instmods loop squashfs overlay nfsv4
}

install() {
    inst_multiple chroot curl ip
    # A link can't be renamed once it is up, so it gets its final name here.
    inst_multiple -o '/usr/lib/systemd/network/*.link' '/etc/systemd/network/*.link'
    # Drivers that need an option or must stay out.
    inst_multiple -o '/etc/modprobe.d/*.conf'
    inst_script "$moddir/mount-root.sh" /sbin/clustertool-mount-root
    inst_hook cmdline 90 "$moddir/claim-root.sh"
    inst_hook mount 10 "$moddir/call-mount-root.sh"
}
