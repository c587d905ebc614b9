packages: [libvirt-daemon-kvm, libvirt-client, libxml2, qemu-img]
daemon: virtqemud
