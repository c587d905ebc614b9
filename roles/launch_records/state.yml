files:
  /usr/local/lib/clustertool-usage:
    python: [clustertool.usage, clustertool.errors, clustertool.model.problems, clustertool.model.ranges]
  /usr/local/sbin/launch-records: {source: launch_records.py, mode: "0755"}
  "/etc/systemd/system/{{ item }}":
    each: "['launch-records.service', 'launch-records.timer']"
    source: "{{ item }}"
services: {launch-records.timer: running}
