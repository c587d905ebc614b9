files:
  /etc/profile.d/zz-clustertool.sh: {template: profile.sh.j2}
  "/etc/profile.d/clustertool.d/{{ item.name }}":
    each: shell.numbered(cluster.environment.scripts)
    content: "{{ item.text }}"
  # `ssh NODE COMMAND` starts no login shell, so it reads only this.
  "{{ distro.bashrc }}": {source: bashrc, block: top}
  "{{ distro.zshenv }}": {source: zshenv, block: bottom, when: "'zsh' in people.extra_shells"}
  "{{ distro.cshrc }}": {template: profile.csh.j2, when: "'tcsh' in people.extra_shells"}
validate:
  - |
    for script in {{ staged }}/etc/profile.d/*.sh {{ staged }}/etc/profile.d/clustertool.d/*; do
      case $script in *.csh | *'*') ;; *) bash -n "$script" || exit 1 ;; esac
    done
