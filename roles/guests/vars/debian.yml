packages: [libvirt-daemon-system, libvirt-clients, libxml2-utils, qemu-system-x86, qemu-utils]
daemon: libvirtd
