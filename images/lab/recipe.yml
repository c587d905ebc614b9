# The lab's stand-in nodes. Changing anything in this folder makes the next new node use a new image.
suites:
  debian13: trixie
  debian12: bookworm

# What a freshly installed machine has. The roles' own packages are layered on top.
packages:
  - apt
  - dbus
  - iproute2
  - libpam-systemd
  - login
  - mount
  - openssh-client
  - openssh-server
  - procps
  - python3
  - python3-apt
  - sudo
  - systemd
  - systemd-sysv
  - tzdata
