- name: Finish an installation that a crash cut short
  ansible.builtin.command: dpkg --configure --pending
  args: {removes: /var/lib/dpkg/updates/0000}
  environment: {DEBIAN_FRONTEND: noninteractive}

- name: Remove packages
  when: clustertool_unwanted != []
  ansible.builtin.apt:
    name: "{{ clustertool_unwanted }}"
    state: absent
    lock_timeout: 300

- name: Install packages without starting their daemons
  when: clustertool_wanted != []
  ansible.builtin.apt:
    name: "{{ clustertool_wanted }}"
    update_cache: true
    install_recommends: false
    allow_downgrade: true
    fail_on_autoremove: true
    policy_rc_d: 101
    lock_timeout: 300
