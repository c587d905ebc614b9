#!/bin/sh
# Usage: clustertool-mount-root FOLDER
# Mounts the image there below a writable layer in RAM, and has the image's own program apply the node's identity.
# After a power cut the boot node may be the last to come up, so nothing here gives up on it.
set -uf
newroot=$1
# systemd leaves mounts below /run/initramfs alone at shutdown.
work=/run/initramfs/clustertool
program=/usr/local/libexec/clustertool/boot
# What a node needs beside its image to get as far as saying anything.
reserve_mib=320

server='' mac='' address='' image='' mode='' identity=''
read -r arguments </proc/cmdline
for word in $arguments; do
    case $word in
        clustertool.server=*) server=${word#*=} ;;
        clustertool.mac=*) mac=${word#*=} ;;
        clustertool.address=*) address=${word#*=} ;;
        clustertool.image=*) image=${word#*=} ;;
        clustertool.mode=*) mode=${word#*=} ;;
        rd.identity=*) identity=${word#*=} ;;
    esac
done
url=http://$server:8069/images/$image/root.squashfs

say() {
    echo "clustertool: $*" >&2
}

# The boot node believes only a privileged port, and a TTL that no router has lowered.
report_failure() {
    say "$1"
    echo 255 >/proc/sys/net/ipv4/ip_default_ttl
    printf '{"format": 1, "ask": "stage", "stage": "failed", "image": "%s", "detail": "%s"}\n' "$image" "$1" |
        curl --silent --max-time 5 --local-port 700-1023 "telnet://$server:612" >/dev/null
    echo 64 >/proc/sys/net/ipv4/ip_default_ttl
}

# The next boot asks the boot node afresh, so the admin's remedy takes effect with nobody at the node.
give_up() {
    report_failure "$1"
    say "rebooting in 5 minutes"
    sleep 300
    echo b >/proc/sysrq-trigger
    exit 1
}

find_link() {
    set +f
    for folder in /sys/class/net/*; do
        read -r found <"$folder/address"
        [ "$found" != "$mac" ] || link=${folder##*/}
    done 2>/dev/null
    set -f
    [ -n "$link" ]
}

bring_up_link() {
    link='' tries=0
    until find_link; do
        [ $((tries % 30)) != 5 ] || say "no network card has the address $mac: does the image lack its driver or firmware?"
        tries=$((tries + 1))
        sleep 1
    done
    [ $tries = 0 ] || { udevadm settle && find_link; }
    printf 'address replace %s broadcast + dev %s\nlink set dev %s up\n' "$address" "$link" "$link" | ip -batch -
}

download() {
    read -r _ total_kib _ </proc/meminfo
    room=$(((total_kib - reserve_mib * 1024) * 1024))
    [ $room -gt 0 ] || room=1
    mount -t tmpfs -o size=100%,mode=0700 clustertool-image $work/image
    while :; do
        status=$(curl --silent --show-error --fail --connect-timeout 5 --speed-limit 1 --speed-time 60 \
            --max-filesize $room --dump-header $work/headers --write-out '%{http_code}' \
            --output $work/image/root.squashfs "$url")
        case $?,$status in
            0,200) return ;;
            63,* | 23,*) too_large ;;
            *,404) give_up "the boot node has no image $image" ;;
        esac
        say "waiting for $url"
        sleep 3
    done
}

too_large() {
    mib=$(($(sed -n 's/^content-length: *\([0-9]*\).*/\1/Ip' $work/headers) / 1048576 + 1))
    sizes="the image takes $mib MiB and the system $reserve_mib more, but the node has $((total_kib / 1024))"
    give_up "too little RAM: $sizes; use a smaller image, or boot: nfs"
}

mount_share() {
    # A client is known to the server by its host name unless it has this, and no node has a name yet.
    modprobe nfs "nfs4_unique_id=$mac"
    modprobe nfsv4
    options=ro,hard,vers=4.2,addr=$server,clientaddr=${address%/*}
    tries=0
    until mount -i -t nfs4 -o "$options" "$server:/srv/clustertool/images/$image" $work/image; do
        tries=$((tries + 1))
        [ "$(curl --silent --head --max-time 5 --output /dev/null --write-out '%{http_code}' "$url")" != 404 ] ||
            give_up "the boot node has no image $image"
        [ $((tries % 20)) != 5 ] || report_failure "cannot mount the image from $server by NFS; still trying"
        sleep 3
    done
}

mount_layers() {
    modprobe -a loop squashfs overlay &&
        mount -t squashfs -o ro,loop $work/image/root.squashfs $work/lower &&
        mount -t tmpfs -o mode=0755 clustertool-changes $work/changes &&
        mkdir -m 0755 $work/changes/upper $work/changes/work &&
        mount -t overlay -o "lowerdir=$work/lower,upperdir=$work/changes/upper,workdir=$work/changes/work" root "$newroot"
}

apply_identity() {
    if [ "$identity" = none ]; then
        set -- ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
    elif [ -x "$newroot$program" ]; then
        set -- $program early "$link"
    else
        give_up "the image $image has no boot program"
    fi
    for folder in dev proc run; do mount --bind /$folder "$newroot/$folder"; done
    chroot "$newroot" "$@"
    umount "$newroot/dev" "$newroot/proc" "$newroot/run"
}

mkdir -p $work/image $work/lower $work/changes
chmod 0700 $work
bring_up_link
if [ "$mode" = nfs ]; then mount_share; else download; fi
mount_layers || give_up "the image $image cannot be mounted"
apply_identity
