#!/bin/sh
# Starts a Slurm with accounting and four slurmds on this container's loopback.
set -eu
# Slurm resolves no name on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mkdir -p /run/munge /run/mysqld /var/spool/slurm
chown munge /run/munge
chown mysql /run/mysqld
runuser -u munge -- /usr/sbin/mungekey --force
runuser -u munge -- /usr/sbin/munged
[ -d /var/lib/mysql/mysql ] || mariadb-install-db --user=mysql --skip-test-db >/dev/null
setsid mariadbd --user=mysql --skip-networking --innodb-flush-log-at-trx-commit=0 \
    </dev/null >/var/log/mariadbd.log 2>&1 &
cat >/etc/slurm/slurmdbd.conf <<END
DbdHost=localhost
SlurmUser=root
StorageType=accounting_storage/mysql
StorageUser=root
LogFile=/var/log/slurmdbd.log
END
chmod 600 /etc/slurm/slurmdbd.conf
cat >/etc/slurm/slurm.conf <<END
ClusterName=probe
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=/var/spool/slurm
SlurmdSpoolDir=/var/spool/slurm/%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=/var/log/slurmd-%n.log
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
MpiDefault=none
AccountingStorageType=accounting_storage/slurmdbd
NodeName=n[1-4] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[7001-7004] CPUs=1
PartitionName=all Nodes=ALL Default=YES
END
echo CgroupPlugin=disabled >/etc/slurm/cgroup.conf
until mariadb -e 'create database if not exists slurm_acct_db' 2>/dev/null; do sleep 0.5; done
slurmdbd
until sacctmgr -n list cluster >/dev/null 2>&1; do sleep 0.5; done
slurmctld
for node in n1 n2 n3 n4; do
    mkdir -p /var/spool/slurm/$node
    slurmd -N $node
done
until [ "$(sinfo -h -t idle -o %D)" = 4 ]; do sleep 0.5; done
