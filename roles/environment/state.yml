files:
  /etc/profile.d/zz-clustertool.sh: {template: profile.sh.j2}
  "{{ item.name }}": {each: startup.all_scripts, content: "{{ item.text }}"}
  /etc/clustertool/startup/early.sh: {source: early.sh}
  /etc/clustertool/startup/node-type.sh: {template: node-type.sh.j2}
  /etc/clustertool/startup/choose.sh: {template: choose.sh.j2}
  /etc/clustertool/startup/functions.sh: {template: functions.sh.j2}
  "/etc/clustertool/startup/{{ item }}":
    each: "['trace.sh', 'trace.bash', 'trace.zsh', 'trace.csh', 'trace-csh.bash']"
    source: "{{ item }}"
  /etc/profile: {source: profile, block: top}
  # `ssh NODE COMMAND` starts no login shell, so it reads only this.
  "{{ distro.bashrc }}": {source: bashrc, block: top}
  "{{ distro.zshenv }}": {source: zshenv, block: bottom, when: "'zsh' in people.extra_shells"}
  "{{ distro.csh_folder }}/00-clustertool.csh": {template: early.csh.j2, when: "'tcsh' in people.extra_shells"}
  "{{ distro.csh_folder }}/zz-clustertool.csh": {template: profile.csh.j2, when: "'tcsh' in people.extra_shells"}

  "{{ item.path }}": {each: startup.masks, template: mask.j2, block: top}
  /etc/clustertool/startup/environments: {template: environments.j2, when: cluster.environment.named}
  /usr/local/libexec/clustertool/switch-environment:
    {source: switch-environment, mode: "0755", when: cluster.environment.named}
  "/usr/local/bin/{{ item }}":
    each: cluster.environment.named
    link: /usr/local/libexec/clustertool/switch-environment
validate:
  - |
    find {{ staged }}/etc/profile.d/zz-clustertool.sh {{ staged }}/etc/profile.d/clustertool.d \
      -type f ! -name '*.csh' -print0 2>/dev/null | xargs -0 -n 1 bash -n
