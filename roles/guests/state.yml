packages: ["{{ distro.packages }}"]
files:
  /usr/local/libexec/clustertool/guests: {source: guests, mode: "0755"}
  /etc/clustertool/guests.conf: {template: guests.conf.j2}
  "/etc/clustertool/guests/{{ item.name }}.xml": {each: guests.on(node.name), template: domain.xml.j2}
validate:
  - for file in {{ staged }}/etc/clustertool/guests/*.xml; do virt-xml-validate "$file" domain || exit 1; done
  - sh {{ staged }}/usr/local/libexec/clustertool/guests validate {{ staged }}/etc/clustertool/guests.conf
# The daemon leaves when it is idle, and its socket brings it back.
services:
  "{{ distro.daemon }}.service": enabled
  "{{ distro.daemon }}.socket": running
  virtnetworkd.socket: {state: running, when: "distro.daemon != 'libvirtd'"}
checks:
  the guests are defined and running:
    command: /usr/local/libexec/clustertool/guests check /etc/clustertool/guests.conf
    fix: /usr/local/libexec/clustertool/guests apply /etc/clustertool/guests.conf
