service: chrony
config: /etc/chrony/chrony.conf
drift_file: /var/lib/chrony/chrony.drift
# Only one time daemon can be installed.
rivals: [systemd-timesyncd-, ntp-, ntpsec-, openntpd-]
