packages: [nfs-utils]
