- name: Remove the lab
  hosts: localhost
  gather_facts: false
  vars:
    cluster_file: "{{ lookup('ansible.builtin.env', 'CLUSTERTOOL_FILE') }}"
  tasks:
    - name: Run clustertool lab down
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, clustertool, lab, down]
        removes: "{{ cluster_file }}"

    - name: Remove the copy of the example
      ansible.builtin.file:
        path: "{{ cluster_file | dirname }}"
        state: absent
