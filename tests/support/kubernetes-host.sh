#!/bin/sh
# Usage: kubernetes-host.sh FOLDER   Makes a node container a Kubernetes host, for as long as this runs.
set -eu
folder=$1

if [ $$ != 1 ]; then
    # Cgroups within the node's, which become the top of all that the kubelet sees.
    for top in /sys/fs/cgroup/*; do
        [ -e "$top/tasks" ] || continue
        mkdir -p "$top/kubernetes"
        for setting in cpuset.cpus cpuset.mems; do
            [ ! -e "$top/$setting" ] || cat "$top/$setting" >"$top/kubernetes/$setting"
        done
        echo 0 >"$top/kubernetes/cgroup.procs"
    done
    exec unshare --mount --cgroup --pid --fork --kill-child sh "$0" "$folder"
fi

mount -t proc proc /proc
mount --bind /proc/sys/net /proc/sys/net
mount --rbind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
# The kubelet would set these for the whole machine.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    stand_in=$(mktemp -p "$folder")
    echo "${setting#*=}" >"$stand_in"
    [ ! -e "/proc/sys/${setting%=*}" ] || mount --bind "$stand_in" "/proc/sys/${setting%=*}"
done

umount --recursive /sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
while IFS=: read -r _ controllers _; do
    case $controllers in '' | name=*) continue ;; esac
    mkdir "/sys/fs/cgroup/$controllers"
    mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
done </proc/self/cgroup

# overlayfs can't keep its changes on the node's own overlay.
for store in /var/lib/containerd /var/lib/kubelet; do
    mkdir -p $store
    mount -t tmpfs -o mode=700 tmpfs $store
done
mount --make-rshared /
[ -e /dev/kmsg ] || ln -s null /dev/kmsg

containerd --config "$folder/containerd.toml" >"$folder/containerd.log" 2>&1 &
until ctr version >/dev/null 2>&1; do sleep 0.1; done
ctr --namespace k8s.io images import "$folder/pause.tar"
kube-proxy --config "$folder/kube-proxy.json" >"$folder/kube-proxy.log" 2>&1 &
kubelet --config "$folder/kubelet.json" --kubeconfig /etc/kubernetes/admin.conf \
    --node-ip "$(cat "$folder/address")" >"$folder/kubelet.log" 2>&1 &
wait
