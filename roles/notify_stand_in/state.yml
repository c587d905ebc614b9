files:
  /usr/local/libexec/clustertool/notify-stand-in: {source: stand_in.py, mode: "0755", restart: notify-stand-in}
  /etc/systemd/system/notify-stand-in.service: {template: service.j2, restart: notify-stand-in}
services: {notify-stand-in: running}
