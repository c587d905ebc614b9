nfs_client: nfs-utils
