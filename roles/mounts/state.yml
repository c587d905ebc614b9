packages: ["{{ distro.nfs_client if storage.needs_nfs(node.mounter) }}"]
files:
  "/etc/systemd/system/{{ item.unit }}":
    each: storage.mounts(node.mounter)
    template: mount.j2
  /usr/local/libexec/clustertool/mounts: {source: mounts, mode: "0755"}
  /etc/clustertool/mounts: {template: mounts.j2}
  /etc/systemd/system/clustertool-mounts.service: {source: clustertool-mounts.service}
validate:
  # A diskless node has no files to lose.
  - when: node.boot not in ('ram', 'nfs')
    command: sh {{ staged }}/usr/local/libexec/clustertool/mounts validate {{ staged }}/etc/clustertool/mounts
services: {clustertool-mounts: enabled}
checks:
  file systems are mounted as declared:
    command: /usr/local/libexec/clustertool/mounts check /etc/clustertool/mounts
    fix: /usr/local/libexec/clustertool/mounts mount /etc/clustertool/mounts
