# The kernel's server can't run in a container, so there it is Ganesha.
packages: ["{{ ['nfs-ganesha', 'nfs-ganesha-vfs'] if node.is_container else distro.packages }}"]
files:
  /etc/exports.d/clustertool.exports:
    when: not node.is_container
    template: exports.j2
    run: mkdir -p {{ storage.exports(node.name) | map(attribute='path') | map('quote') | join(' ') }}
    reload: nfs-server
  /etc/nfs.conf.d/clustertool.conf:
    when: not node.is_container
    content: "# Managed by clustertool. The default of 8 or 16 suits a workgroup.\n[nfsd]\nthreads=64\n"
  /etc/ganesha/ganesha.conf:
    when: node.is_container
    template: ganesha.conf.j2
    run: mkdir -p {{ storage.exports(node.name) | map(attribute='path') | map('quote') | join(' ') }}
    restart: nfs-ganesha
services:
  nfs-server: {state: running, when: not node.is_container}
  nfs-ganesha: {state: running, when: node.is_container}
checks:
  the kernel exports the folders:
    when: not node.is_container
    command: |
      for path in {{ storage.exports(node.name) | map(attribute='path') | map('quote') | join(' ') }}; do
        cut -f1 /var/lib/nfs/etab | grep -qxF "$(realpath "$path")" || { echo "not exported: $path"; exit 1; }
      done
    fix: exportfs -r
