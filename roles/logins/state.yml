packages: ["{{ ['podman', 'runc'] if logins.units(node.name) else [] }}"]
files:
  /usr/local/lib/clustertool-logins:
    python: [clustertool.logins, clustertool.errors, clustertool.node.commands, clustertool.node.failure]
    restart: "{{ logins.units(node.name) }}"
  /usr/local/libexec/clustertool/broker: {source: broker.py, mode: "0755"}
  # Kept, since it runs after the last broker has left.
  /usr/local/libexec/clustertool/retire-broker: {source: retire-broker, mode: "0755", keep: true}
  /etc/pam.d/sshd-broker: {template: pam.j2}
  "/etc/clustertool/brokers/{{ item }}.json":
    each: logins.brokers(node.name)
    content: "{{ logins.settings_json(item) }}"
    restart: "{{ logins.units(node.name, item) }}"
    run: /usr/local/libexec/clustertool/retire-broker {{ item }}
  "/etc/systemd/system/clustertool-broker-{{ item }}.service":
    each: logins.podman_brokers(node.name)
    template: broker.service.j2
    restart: clustertool-broker-{{ item }}
  # Instances have the folder of munge's socket mounted, and would not see one that a restart made anew.
  /etc/systemd/system/munge.service.d/clustertool-logins.conf:
    content: "[Service]\nRuntimeDirectoryPreserve=yes\n"
    when: slurm.controller
services:
  "{{ logins.units(node.name) }}": running
