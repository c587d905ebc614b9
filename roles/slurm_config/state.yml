packages: ["{{ distro.packages }}"]
remember:
  # Changing any of these on a running cluster loses its jobs or its history, or shuts users out.
  ClusterName: {adopt: "{{ slurm.adopt('ClusterName') }}", default: "{{ cluster.name | lower }}"}
  StateSaveLocation: {adopt: "{{ slurm.adopt('StateSaveLocation', '/var/spool') }}", default: /var/lib/slurm/slurmctld}
  SlurmdSpoolDir: {adopt: "{{ slurm.adopt('SlurmdSpoolDir', '/var/spool/slurmd') }}", default: /var/lib/slurm/slurmd}
  SlurmUser: {adopt: "{{ slurm.adopt('SlurmUser', 'root') }}", default: slurm}
  SlurmctldPort: {adopt: "{{ slurm.adopt('SlurmctldPort') }}", default: "6817"}
  SlurmdPort: {adopt: "{{ slurm.adopt('SlurmdPort') }}", default: "6818"}
  SelectType: {adopt: "{{ slurm.adopt('SelectType') }}", default: select/cons_tres}
  SelectTypeParameters: {adopt: "{{ slurm.adopt('SelectTypeParameters') }}", default: ""}
  AccountingStorageEnforce:
    adopt: "{{ slurm.adopt('AccountingStorageEnforce', 'none') }}"
    default: associations,limits
files:
  /etc/slurm/slurm.conf: {template: slurm.conf.j2, restart: [slurmctld, slurmd]}
  /etc/slurm/cgroup.conf: {template: cgroup.conf.j2, restart: slurmd}
  /etc/slurm/gres.conf: {template: gres.conf.j2, when: slurm.gpu_lines, restart: [slurmctld, slurmd]}
  /etc/slurm/topology.conf: {template: topology.conf.j2, when: slurm.switch_lines, restart: [slurmctld, slurmd]}
validate:
  # Slurm's clients parse the whole file, but only log some of its faults.
  - |
    faults=$(SLURM_CONF={{ staged }}/etc/slurm/slurm.conf scontrol show hostnames node 2>&1 >/dev/null) &&
      case $faults in *error:*) false ;; esac || { echo "$faults" >&2; exit 1; }
  # A controller that restarts without a job's partition or node kills the job.
  - when: node.name == slurm.controller
    command: |
      systemctl -q is-active slurmctld || exit 0
      declared() { sed -n "s/^$1=\([^ ]*\).*/\1/p" {{ staged }}/etc/slurm/slurm.conf; }
      declared PartitionName >{{ staged }}/partitions
      declared NodeName | xargs -rn1 scontrol show hostnames >{{ staged }}/nodes
      ! {
        squeue -aho %P | tr , '\n' | grep -vxFf {{ staged }}/partitions | sed 's/^/the partition /'
        sinfo -ahN -t allocated,mixed -o %N | grep -vxFf {{ staged }}/nodes
      } | sort -u | sed 's/$/ still has jobs: keep it until they end, or cancel them/' | grep . >&2
