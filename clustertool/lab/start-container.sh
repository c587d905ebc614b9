#!/bin/sh
# Gives a container its shared file systems, then runs its init. Podman's own mounts and capabilities are
# fixed when a container is made, so changing those would cost the node its disk.
set -eu
node=$(dirname "$0")

while read -r folder _ path; do
    mkdir -p "/.lab/storage/$folder" "$path"
    mount --bind "/.lab/storage/$folder" "$path"
done <"$node/mounts"
# Only now, since a mount point may have had to be made within a read-only file system.
while read -r _ options path; do
    mount -o "remount,bind,$options" "$path"
done <"$node/mounts"
umount --recursive /.lab/storage

# An NFS server opens files by handle. The same capability would open any file on the host's disk.
[ -e "$node/serves-nfs" ] || set -- setpriv --bounding-set -dac_read_search "$@"
exec "$@"
