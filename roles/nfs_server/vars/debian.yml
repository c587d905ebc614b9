packages: [nfs-kernel-server]
