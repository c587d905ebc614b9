- name: Start the lab
  hosts: localhost
  gather_facts: false
  vars:
    cluster_file: "{{ lookup('ansible.builtin.env', 'CLUSTERTOOL_FILE') }}"
    example_folder: "{{ playbook_dir }}/../../../inventories/{{ example }}"
  tasks:
    - name: List the example, without the hidden state of any lab that runs from it
      ansible.builtin.find:
        paths: "{{ example_folder }}"
        file_type: any
      register: example_files

    - name: Copy the example
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: "{{ cluster_file | dirname }}/"
        mode: preserve
      loop: "{{ example_files.files | map(attribute='path') }}"

    - name: Run clustertool lab up
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, clustertool, lab, up]
      register: lab_up
      changed_when: "'Starting' in lab_up.stderr"
