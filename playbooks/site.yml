# `clustertool deploy --yes` for those who start from Ansible; with --check it is `clustertool plan`.
- name: Make the cluster match its file
  hosts: all:localhost
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Plan and deploy  # noqa: run-once[task]
      run_once: true
      clustertool_deploy:
        file: "{{ clustertool_file | default(omit) }}"
        nodes: "{{ ansible_play_hosts_all | reject('eq', 'localhost') if ansible_limit is defined else omit }}"
        roles: "{{ clustertool_roles | default(omit) }}"
