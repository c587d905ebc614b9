packages: [chrony, tzdata, "{{ distro.rivals }}"]
remember:
  # Without `time.servers`, the cluster's time server keeps the sources that it was following.
  time_sources:
    adopt: |
      {% if node.name == network.time_server %}
      if systemctl -q is-active {{ distro.service }}; then
        /usr/sbin/chronyd -p | grep -E '^(server|pool|refclock) ' | paste -sd';'
      elif systemctl -q is-active systemd-timesyncd; then
        timedatectl show-timesync --value -p ServerName | sed -n 's/..*/pool & iburst/p'
      elif systemctl -q is-active ntpsec; then
        awk '$1 == "server" || $1 == "pool" { print $1, $2, "iburst" }' /etc/ntpsec/ntp.conf | paste -sd';'
      fi
      {% endif %}
      true
    default: ""
files:
  "{{ distro.config }}": {template: chrony.conf.j2, restart: "{{ distro.service }}"}
  /usr/local/libexec/clustertool/start-chronyd: {source: start-chronyd, mode: "0755", when: distro.service == 'chrony'}
  /etc/systemd/system/chrony.service.d/clustertool.conf:
    when: distro.service == 'chrony'
    source: chrony.service.conf
    restart: chrony
  /etc/localtime: {link: "/usr/share/zoneinfo/{{ cluster.time.zone }}", when: cluster.time.zone}
validate:
  # Debian's AppArmor profile lets chronyd read a configuration only from its own folder.
  - |
    copy=$(dirname {{ distro.config }})/.clustertool-staged.conf
    trap 'rm -f "$copy"' EXIT
    cp {{ staged }}{{ distro.config }} "$copy" && /usr/sbin/chronyd -p -f "$copy" >/dev/null
  - {command: "ls /usr/share/zoneinfo/{{ cluster.time.zone | string | quote }} >/dev/null", when: cluster.time.zone}
services: {"{{ distro.service }}": running}
