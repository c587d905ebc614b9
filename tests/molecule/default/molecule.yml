# inventories/lab on the lab's own containers. From tests/: molecule test -s default
driver:
  name: default
  options: {managed: false}
prerun: false
provisioner:
  name: ansible
  env:
    CLUSTERTOOL_FILE: ${MOLECULE_EPHEMERAL_DIRECTORY}/cluster/cluster.yml
  inventory:
    group_vars:
      all: {example: lab}
  playbooks:
    create: ../shared/create.yml
    converge: ../../../playbooks/site.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  additional_files_or_dirs: [../../shared/test_*.py]
  options:
    connection: paramiko
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
