config_directory: /etc/my.cnf.d
