# A role of its own, just before slurmd: a deploy that fails earlier must not let jobs in.
checks:
  the node has completed its boot:
    command: test -e /run/clustertool/ready
    fix: /usr/local/libexec/clustertool/boot admit
