# Enterprise Linux, from dnf.
releases: {el9: "9"}

# Left out if the cluster file has a repository named baseos.
repositories:
  baseos: https://dl.rockylinux.org/pub/rocky/$releasever/BaseOS/$basearch/os/
  appstream: https://dl.rockylinux.org/pub/rocky/$releasever/AppStream/$basearch/os/
key: https://dl.rockylinux.org/pub/rocky/RPM-GPG-KEY-Rocky-9

packages:
  - coreutils
  - dbus
  - dnf
  - findutils
  - glibc-minimal-langpack
  - grep
  - iproute
  - procps-ng
  - python3
  - sed
  - system-release
  - systemd
  - tar
  - tzdata
  - util-linux

kernels: {x86_64: kernel, aarch64: kernel}
with_kernel: [dracut, kmod, openssh-server, systemd-udev, zstd]
with_dkms: [gcc, make]
initrd: /boot/initramfs-VERSION.img

exclude: []
include: []
disable: [dnf-makecache.timer]
