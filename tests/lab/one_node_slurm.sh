#!/bin/sh
# Starts a one-node Slurm without any role, and prints how a one-CPU job is confined.
set -eu
node=$(hostname)
echo "127.0.0.1 $node" >>/etc/hosts
runuser -u munge -- /usr/sbin/mungekey
cat >/etc/slurm/slurm.conf <<END
ClusterName=probe
SlurmctldHost=$node
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
MpiDefault=none
NodeName=$node CPUs=$(nproc) RealMemory=200
PartitionName=all Nodes=ALL Default=YES
END
printf 'ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainDevices=yes\n' >/etc/slurm/cgroup.conf
trap 'systemctl stop slurmd slurmctld munge' EXIT
systemctl start munge slurmctld slurmd
timeout 60 srun --cpus-per-task=1 --cpu-bind=threads --mem=100 sh -c 'cat /proc/self/cgroup; grep Cpus_allowed_list /proc/self/status'
