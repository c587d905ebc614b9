nfs_client: nfs-common
