remember:
  slurm_uid: {adopt: id -u slurm 2>/dev/null || true, default: "64030"}
  slurm_gid: {adopt: id -g slurm 2>/dev/null || true, default: "64030"}
files:
  /etc/sysusers.d/clustertool-slurm.conf:
    template: sysusers.conf.j2
    run: "[ ! -e /etc/sysusers.d/clustertool-slurm.conf ] || systemd-sysusers clustertool-slurm.conf"
validate:
  - |
    uid={{ remembered.slurm_uid | quote }}
    holder=$(getent passwd "$uid" | cut -d: -f1)
    if [ "${holder:-slurm}" != slurm ] || [ "$(id -u slurm 2>/dev/null || echo "$uid")" != "$uid" ]; then
      echo "slurm needs UID $uid on every node, but this one has: $(getent passwd slurm "$uid")" >&2
      exit 1
    fi
