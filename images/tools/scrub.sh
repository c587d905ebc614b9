#!/bin/sh
# Removes what installing gives one machine, and what no machine should share with another.
set -eu

rm -rf /etc/ssh/ssh_host_* /etc/munge/munge.key /etc/ssl/private/ssl-cert-snakeoil.key \
    /etc/ssl/certs/ssl-cert-snakeoil.pem /var/lib/dkms/mok.key /var/lib/dkms/mok.pub \
    /etc/apt/auth.conf /etc/apt/auth.conf.d/* /etc/krb5.keytab /root/.netrc /root/.bash_history \
    /etc/machine-id /var/lib/dbus/machine-id /var/lib/systemd/random-seed /var/lib/systemd/credential.secret \
    /etc/nvme/hostid /etc/nvme/hostnqn /etc/hostname /.dockerenv /run/.containerenv \
    /etc/passwd- /etc/shadow- /etc/group- /etc/gshadow- /usr/sbin/policy-rc.d \
    /var/cache/apt/*.bin /var/cache/debconf/*-old /var/cache/debconf/passwords.dat /var/lib/dpkg/*-old \
    /var/lib/apt/lists/* /var/log/apt/* /var/log/dpkg.log /var/log/dnf* /var/log/hawkey.log /tmp/* /var/tmp/*
find /etc/kernel/install.d -name '5?-dracut*' -type l -delete 2>/dev/null || true
# Empty, not missing: systemd would take every boot for the first, and enable all services.
: >/etc/machine-id
[ -L /etc/resolv.conf ] || : >>/etc/resolv.conf
[ -s /etc/hosts ] || printf '127.0.0.1\tlocalhost\n::1\tlocalhost\n' >/etc/hosts
# Tells systemd that its caches need no rebuilding at boot.
ldconfig
touch /etc/.updated /var/.updated
