packages: [rsyslog, rsyslog-relp]
secrets:
  audit_token: {generate: password}
files:
  /var/log/clustertool-audit: {directory: true, mode: "0700", keep: true}
  /etc/clustertool/audit-log.conf: {template: log.conf.j2, restart: clustertool-audit-log}
  /etc/systemd/system/clustertool-audit-log.service: {source: log.service, restart: clustertool-audit-log}
  /usr/local/libexec/clustertool/audit-watch: {source: watch.py, mode: "0755", restart: clustertool-audit-watch}
  /etc/clustertool/audit-watch.json: {content: "{{ protected.watch_json }}", restart: clustertool-audit-watch}
  /etc/systemd/system/clustertool-audit-watch.service: {source: watch.service, restart: clustertool-audit-watch}
services: {clustertool-audit-log: running, clustertool-audit-watch: running}
