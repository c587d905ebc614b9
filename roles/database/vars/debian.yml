config_directory: /etc/mysql/mariadb.conf.d
