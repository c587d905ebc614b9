service: chrony
config: /etc/chrony/chrony.conf
drift_file: /var/lib/chrony/chrony.drift
