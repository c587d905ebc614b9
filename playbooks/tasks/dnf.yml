- name: Install packages
  ansible.builtin.dnf:
    name: "{{ clustertool_packages | map('replace', '=', '-') }}"
    install_weak_deps: false
    lock_timeout: 300
