- name: Remove packages
  when: clustertool_unwanted != []
  ansible.builtin.dnf:
    name: "{{ clustertool_unwanted }}"
    state: absent
    lock_timeout: 300

- name: Install packages
  when: clustertool_wanted != []
  ansible.builtin.dnf:
    name: "{{ clustertool_wanted | map('replace', '=', '-') }}"
    install_weak_deps: false
    lock_timeout: 300
