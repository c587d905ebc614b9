packages:
  - "{{ distro.packages }}"
  - "{{ 'rdma-core' if links(node) | selectattr('type', 'eq', 'infiniband') | list }}"
files:
  # Otherwise networkd drops the cluster's routes whenever it reconfigures a link.
  /etc/systemd/networkd.conf.d/clustertool.conf:
    when: distro.manager == 'networkd'
    content: "[Network]\nManageForeignRoutes=no\n"
    restart: systemd-networkd
    guard: true
  "/etc/systemd/network/10-clustertool-{{ item.name }}.netdev":
    when: distro.manager == 'networkd'
    each: links(node) | selectattr('virtual') | list
    template: netdev.j2
    # networkd neither changes nor deletes a device that exists.
    run: ip link delete dev {{ item.name | quote }} 2>/dev/null; networkctl reload 2>/dev/null || true
    restart: systemd-networkd
    guard: true
  "/etc/systemd/network/10-clustertool-{{ item.name }}.network":
    when: distro.manager == 'networkd'
    each: links(node)
    template: network.j2
    restart: systemd-networkd
    guard: true
  "/etc/NetworkManager/system-connections/clustertool-{{ item.name }}.nmconnection":
    when: distro.manager == 'NetworkManager'
    each: links(node)
    template: nmconnection.j2
    mode: "0600"
    run: >-
      name={{ ('clustertool-' ~ item.name) | quote }}; nmcli connection reload &&
      if [ -e "/etc/NetworkManager/system-connections/$name.nmconnection" ]; then nmcli --wait 0 connection up "$name"; fi
    guard: true
validate:
  - |
    for link in {{ links(node) | rejectattr('virtual') | map(attribute='name') | map('quote') | join(' ') }}; do
      ip link show dev "$link" >/dev/null || exit 1
    done
  - when: distro.manager == 'NetworkManager'
    command: |
      for file in {{ staged }}/etc/NetworkManager/system-connections/*; do
        nmcli --offline connection modify connection.autoconnect yes <"$file" >/dev/null || exit 1
      done
services: {"{{ distro.service }}": running}
checks:
  interfaces have their addresses:
    command: |
      present=$(ip -o -4 address show up | awk '{print $2 "=" $4}')
      for wanted in {{ links(node) | map(attribute='assignment') | select | map('quote') | join(' ') }}; do
        echo "$present" | grep -qxF "$wanted" || { echo "missing: $wanted"; missing=1; }
      done
      [ -z "${missing:-}" ]
    fix: |
      for link in {{ links(node) | selectattr('address') | map(attribute='name') | map('quote') | join(' ') }}; do
        {{ distro.bring_up }} || exit 1
      done
