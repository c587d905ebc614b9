packages: [sudo, "{{ distro.packages }}", "{{ people.extra_shells }}"]
files:
  /usr/local/libexec/clustertool/users: {source: users.py, mode: "0755"}
  /etc/clustertool/users.json: {content: "{{ people.accounts_json(storage.shared_points(node.mounter)) }}"}
  /etc/sudoers.d/clustertool:
    content: "# Managed by clustertool. Declared users have no passwords.\n%{{ people.admin_group }} ALL=(ALL:ALL) NOPASSWD: ALL\n"
    mode: "0440"
validate:
  - visudo -cqf {{ staged }}/etc/sudoers.d/clustertool
  - python3 -IS {{ staged }}/usr/local/libexec/clustertool/users validate {{ staged }}/etc/clustertool/users.json
checks:
  users and groups are as declared:
    command: /usr/local/libexec/clustertool/users check /etc/clustertool/users.json
    fix: /usr/local/libexec/clustertool/users apply /etc/clustertool/users.json
