packages: [python3]
files:
  "{{ item.path or item.mount }}":
    {each: protected.served_by(node.name), directory: true, group: "{{ item.group }}", mode: "2770", keep: true}
  /usr/local/libexec/clustertool/watch-files: {source: watch_files.py, mode: "0755", restart: clustertool-audit-files}
  /etc/systemd/system/clustertool-audit-files.service: {template: service.j2, restart: clustertool-audit-files}
  /etc/sysctl.d/60-clustertool-audit.conf:
    when: not node.is_container
    content: "# Managed by clustertool. A watch for each protected folder.\nfs.inotify.max_user_watches = 4194304\nfs.inotify.max_queued_events = 1048576\n"
    run: sysctl -q --system
    restart: clustertool-audit-files
services: {clustertool-audit-files: running}
