- name: Create the accounting database and its user
  ansible.builtin.command: /usr/local/libexec/clustertool/slurm-database create
  changed_when: true
