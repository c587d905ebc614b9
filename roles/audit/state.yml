packages: [rsyslog, rsyslog-relp]
secrets:
  audit_token: {generate: password}
files:
  /var/lib/rsyslog/clustertool: {directory: true, mode: "0700", keep: true}
  /etc/clustertool/audit-send.conf: {template: send.conf.j2, restart: clustertool-audit-send}
  /etc/systemd/system/clustertool-audit-send.service: {source: send.service, restart: clustertool-audit-send}
  /usr/local/libexec/clustertool/audit-heartbeat: {source: heartbeat, mode: "0755", restart: clustertool-heartbeat}
  /etc/systemd/system/clustertool-heartbeat.service:
    {template: heartbeat.service.j2, when: protected.has_heartbeat(node.name), restart: clustertool-heartbeat}
services:
  clustertool-audit-send: running
  clustertool-heartbeat: {state: running, when: protected.has_heartbeat(node.name)}
