files:
  /etc/clustertool/user-folders.json: {content: "{{ storage.folders_json(node.name) }}"}
checks:
  users have their folders on the shared file systems:
    command: /usr/local/libexec/clustertool/users check-folders /etc/clustertool/user-folders.json
    fix: /usr/local/libexec/clustertool/users make-folders /etc/clustertool/user-folders.json
