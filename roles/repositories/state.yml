files:
  "{{ distro.repository_path | replace('NAME', item.name) }}":
    each: software.repositories(node.os)
    template: "{{ distro.manager }}-repository.j2"
    run: "{{ distro.refresh }}"
  "{{ distro.key_path | replace('NAME', item.name) }}":
    each: software.repositories(node.os) | selectattr('key_text') | list
    content: "{{ item.key_text }}"
    run: "{{ distro.refresh }}"
  /etc/apt/apt.conf.d/80clustertool-proxy:
    when: cluster.packages.proxy and distro.manager == 'apt'
    template: apt-proxy.j2
  /etc/apt/preferences.d/clustertool:
    when: cluster.packages.pins and distro.manager == 'apt'
    template: apt-pins.j2
  # Slurm's packages need each other's exact version, which apt finds only through a pin.
  /etc/apt/preferences.d/clustertool-slurm:
    when: cluster.slurm.version and distro.manager == 'apt'
    content: |
      Package: src:slurm-wlm
      Pin: version {{ slurm.version_pattern }}
      Pin-Priority: 1001
  /etc/dnf/dnf.conf:
    when: cluster.packages.proxy and distro.manager == 'dnf'
    block: bottom
    content: "[main]\nproxy={{ cluster.packages.proxy }}\n"
  /etc/dnf/plugins/versionlock.list:
    when: cluster.packages.pins and distro.manager == 'dnf'
    block: bottom
    template: dnf-pins.j2
packages: ["{{ distro.pin_packages if cluster.packages.pins else [] }}"]
validate:
  - when: cluster.packages.proxy and distro.manager == 'apt'
    command: apt-config -c {{ staged }}/etc/apt/apt.conf.d/80clustertool-proxy dump >/dev/null
  - when: software.repositories(node.os) and distro.manager == 'apt'
    command: >-
      apt-get indextargets --no-release-info -o Dir::Etc::SourceList=/dev/null
      -o Dir::Etc::SourceParts={{ staged }}/etc/apt/sources.list.d >/dev/null
