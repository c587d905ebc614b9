packages: [python3, ca-certificates]
files:
  /usr/local/libexec/clustertool/notify: {source: notify.py, mode: "0755", restart: clustertool-notify}
  /etc/clustertool/notify.json:
    {content: "{{ notify.settings_json(secret) }}", mode: "0600", restart: clustertool-notify}
  /etc/systemd/system/clustertool-notify.service: {source: notify.service, restart: clustertool-notify}
services: {clustertool-notify: running}
