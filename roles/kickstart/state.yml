files:
  "/srv/clustertool/kickstart/{{ item }}.ks": {template: node.ks.j2, each: kickstart.names}
