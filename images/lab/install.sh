#!/bin/sh
# Runs in a container with no network: installs the named packages from the lab's repository,
# then undoes what installing does to a machine, so that every node starts unconfigured.
set -eu
recipe=$(dirname "$0")

printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
rm -f /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/99mmdebstrap
echo 'deb [trusted=yes] file:/.lab/packages ./' >/etc/apt/sources.list
echo 'Acquire::Languages "none";' >/etc/apt/apt.conf.d/50lab
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends -- "$@"
rm -rf /usr/sbin/policy-rc.d /var/lib/apt/lists/* /var/cache/apt/*.bin

# A checkout's modes depend on its owner's umask.
(cd "$recipe/files" && find . -type f -exec install -D -m 644 {} /{} \;)
chmod 755 /usr/local/sbin/lab-init

rm -f /etc/ssh/ssh_host_* /etc/munge/munge.key /etc/ssl/private/ssl-cert-snakeoil.key \
    /etc/ssl/certs/ssl-cert-snakeoil.pem /var/lib/dbus/machine-id /var/lib/systemd/random-seed
: >/etc/machine-id
: >/etc/resolv.conf
echo LANG=C.UTF-8 >/etc/default/locale
printf '127.0.0.1\tlocalhost\n::1\tlocalhost\n' >/etc/hosts

# With a SysV script but no links, `systemctl disable` would fail.
rm -rf /etc/systemd/system/*.wants /etc/rc?.d/* /etc/init.d/*
# An alias alone makes a unit count as enabled, though nothing starts it.
find /etc/systemd/system -maxdepth 1 -name '*.service' -lname '*/lib/systemd/system/*' -delete
systemctl enable ssh.service
systemctl set-default multi-user.target
# These reach for the host's devices, kernel or clock, or for the network.
systemctl mask \
    apt-daily.timer apt-daily-upgrade.timer console-getty.service getty.target \
    dev-hugepages.mount proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount \
    sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
    fstrim.timer kmod-static-nodes.service modprobe@.service systemd-binfmt.service \
    systemd-journald-audit.socket systemd-modules-load.service systemd-pstore.service \
    systemd-timesyncd.service systemd-udev-trigger.service systemd-udevd.service \
    systemd-udevd-control.socket systemd-udevd-kernel.socket
