packages: [nftables]
remember:
  # A node that forwarded before we came has a policy of its own, which we must not narrow.
  forwarding_policy:
    adopt: |
      if [ -e /etc/clustertool/nat.nft ]; then
        grep -q 'chain forward' /etc/clustertool/nat.nft || echo site
      elif [ "$(cat /proc/sys/net/ipv4/ip_forward)" = 1 ]; then
        echo site
      fi
    default: cluster
files:
  /usr/local/libexec/clustertool/nat: {source: nat, mode: "0755"}
  /etc/clustertool/nat.nft: {template: nat.nft.j2, reload: clustertool-nat, guard: true}
  /etc/systemd/system/clustertool-nat.service: {source: clustertool-nat.service, restart: clustertool-nat, guard: true}
  /etc/systemd/system/nftables.service.d/clustertool-nat.conf: {source: nftables.conf}
validate: ["nft -c -f {{ staged }}/etc/clustertool/nat.nft"]
services: {clustertool-nat: running}
checks:
  forwarding is on and the NAT table is as loaded:
    command: /usr/local/libexec/clustertool/nat check
    fix: /usr/local/libexec/clustertool/nat load
