# Debian, from mmdebstrap.
releases: {debian13: trixie, debian12: bookworm}
architectures: {x86_64: amd64, aarch64: arm64}
# GPU drivers and network cards' firmware lie outside main.
components: main contrib non-free non-free-firmware

packages: [apt, dbus, debian-archive-keyring, iproute2, mount, netbase, procps, python3, systemd, tzdata]

kernels: {x86_64: linux-image-amd64, aarch64: linux-image-arm64}
with_kernel:
  - ca-certificates
  - dracut
  - firmware-bnx2
  - firmware-bnx2x
  - kmod
  - libpam-systemd
  - login
  - openssh-server
  - python3-apt
  - systemd-sysv
  - udev
  - zstd
# With the kernel's headers, when a package needs DKMS.
with_dkms: [gcc, make]
initrd: /boot/initrd.img-VERSION

# Never unpacked: a diskless node keeps its image in memory.
exclude:
  - /usr/share/doc/*
  - /usr/share/info/*
  - /usr/share/locale/*/*
  - /usr/share/man/??/*
  - /usr/share/man/??_*/*
  - "*/lib/modules/*/kernel/drivers/bluetooth/*"
  - "*/lib/modules/*/kernel/drivers/comedi/*"
  - "*/lib/modules/*/kernel/drivers/media/dvb-frontends/*"
  - "*/lib/modules/*/kernel/drivers/media/pci/*"
  - "*/lib/modules/*/kernel/drivers/media/usb/*"
  - "*/lib/modules/*/kernel/drivers/net/wireless/*"
  - "*/lib/modules/*/kernel/sound/pci/*"
  - "*/lib/modules/*/kernel/sound/soc/*"
  - "*/lib/modules/*/kernel/sound/usb/*"
include:
  - /usr/share/doc/*/copyright

# What would only disturb jobs, or delay the boot. rpcbind still starts when it is asked for.
disable:
  - apt-daily.timer
  - apt-daily-upgrade.timer
  - dpkg-db-backup.timer
  - e2scrub_all.timer
  - e2scrub_reap.service
  - nfs-blkmap.service
  - rpcbind.service
