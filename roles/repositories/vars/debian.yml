manager: apt
repository_path: /etc/apt/sources.list.d/clustertool-NAME.sources
key_path: /etc/apt/keyrings/clustertool-NAME.asc
refresh: apt-get -q update
pin_packages: []
