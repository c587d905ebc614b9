files:
  /etc/firewalld/zones/clustertool.xml: {template: zone.xml.j2, reload: firewalld, guard: true}
validate:
  - >-
    ! command -v firewall-offline-cmd >/dev/null ||
    firewall-offline-cmd --system-config {{ staged }}/etc/firewalld --check-config
