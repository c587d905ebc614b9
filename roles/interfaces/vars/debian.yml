manager: networkd
service: systemd-networkd
packages: [iproute2, systemd]
bring_up: >-
  systemctl restart systemd-networkd &&
  /usr/lib/systemd/systemd-networkd-wait-online --timeout=30 --ipv4 --interface="$link:routable"
