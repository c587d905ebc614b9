packages: ["{{ distro.packages if node.boot == 'disk' else [] }}"]
files:
  /usr/local/libexec/clustertool/boot: {source: boot, mode: "0755"}
  /usr/local/lib/clustertool-netboot:
    python:
      - [clustertool.node.netboot, clustertool.node.install, clustertool.node.offline, clustertool.node.orders]
      - [clustertool.node.apply, clustertool.node.blocks, clustertool.node.change, clustertool.node.codec]
      - [clustertool.node.commands, clustertool.node.debts, clustertool.node.disk, clustertool.node.entries]
      - [clustertool.node.failure, clustertool.node.files, clustertool.node.journal, clustertool.node.machine]
      - [clustertool.node.observe, clustertool.node.units]
    # By hash, since an image does not keep its files' times.
    run: >-
      cd /usr/local/lib/clustertool-netboot || exit 0;
      find . -name __pycache__ -prune -exec rm -r {} +;
      python3 -I -m compileall -q --invalidation-mode checked-hash .
  /etc/clustertool/boot.json: {content: "{{ netboot.settings(node) }}"}
  /etc/systemd/system/clustertool-netboot.service: {source: clustertool-netboot.service}
  /etc/systemd/system/clustertool-install.service: {source: clustertool-install.service}
  /etc/systemd/system/clustertool-install.target: {template: install.target.j2}
  /etc/systemd/system/slurmd.service.d/clustertool-boot.conf: {source: slurmd.conf}
  # A diskless node keeps the address that its initrd gave it. These take effect at the next boot.
  /etc/systemd/network/20-clustertool-boot.network:
    when: netboot.needs_own_link(node) and distro.manager == 'systemd-networkd'
    template: network.j2
  /etc/NetworkManager/system-connections/clustertool-boot.nmconnection:
    when: netboot.needs_own_link(node) and distro.manager == 'NetworkManager'
    template: nmconnection.j2
    mode: "0600"
services:
  clustertool-netboot: enabled
  # Otherwise the role `interfaces` has it.
  "{{ distro.manager }}": {state: enabled, when: node.boot == 'disk' and not node.interfaces}
