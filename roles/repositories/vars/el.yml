manager: dnf
repository_path: /etc/yum.repos.d/clustertool-NAME.repo
key_path: /etc/pki/rpm-gpg/clustertool-NAME.asc
refresh: dnf -q clean expire-cache
pin_packages: [python3-dnf-plugin-versionlock]
