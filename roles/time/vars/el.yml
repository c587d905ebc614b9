service: chronyd
config: /etc/chrony.conf
drift_file: /var/lib/chrony/drift
rivals: []
