packages: ["{{ distro.lmod }}", "{{ modules.packages(node.os, node.groups) }}"]
files:
  /etc/clustertool/startup/modules.sh: {template: modules.sh.j2}
  /etc/clustertool/startup/modules.csh: {template: modules.csh.j2}
  /etc/clustertool/startup/module-command.sh: {source: module-command.sh}
  # Lmod's own startup would reach only some shells, and root's among them.
  "{{ item }}":
    each: distro.lmod_startup
    content: "{{ 'exit' if item.endswith(('.csh', 'cshrc')) else 'return 0' }}"
    block: top
  /etc/clustertool/modules/lmodrc.lua: {template: lmodrc.lua.j2}

  "{{ item.folder }}/{{ item.tool.version }}.lua": {each: modules.modulefiles(node.os), template: modulefile.lua.j2}
  "{{ item.folder }}/.modulerc.lua":
    each: modules.modulefiles(node.os)
    when: item.is_default
    content: "module_version({{ modules.lua(item.tool.module) }}, \"default\")\n"
  "{{ item[0] }}": {each: modules.links(node.os), link: "{{ item[1] }}"}
  "{{ modules.programs }}/launchers/{{ item }}":
    each: "['mpirun', 'mpiexec', 'mpiexec.hydra']"
    when: modules.has_mpi(node.os)
    source: use-ibrun
    mode: "0755"

  /usr/local/sbin/update-module-cache: {source: update_module_cache.py, mode: "0755"}
  /etc/clustertool/modules/cache.json: {content: "{{ modules.cache_settings(node.os) }}"}
  "/etc/systemd/system/{{ item }}":
    each: "['module-cache.service', 'module-cache.timer']"
    when: node.name in modules.cache_keepers
    source: "{{ item }}"
services:
  module-cache.timer: {state: running, when: node.name in modules.cache_keepers}
checks:
  the spider cache is current:
    command: /usr/local/sbin/update-module-cache --check
    fix: /usr/local/sbin/update-module-cache
    when: node.name in modules.cache_keepers
