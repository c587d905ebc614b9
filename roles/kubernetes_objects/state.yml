files:
  # Both are kept, since they are needed after the last broker has left. The script then deletes the kubeconfig.
  /usr/local/libexec/clustertool/retire-namespace: {source: retire-namespace, mode: "0755", keep: true}
  /var/lib/clustertool/kubeconfig: {secret: kubeconfig, keep: true, when: kubernetes.uses_vault}
  "/etc/clustertool/kubernetes/{{ item }}.deployed":
    each: kubernetes.deployed_from(node.name)
    content: "{{ kubernetes.namespace(item) }} {{ kubernetes.kubeconfig }}\n"
    run: >-
      /usr/local/libexec/clustertool/retire-namespace
      {{ item }} {{ node.name }} {{ kubernetes.namespace(item) }} {{ kubernetes.kubeconfig | quote }}
checks:
  the brokers are in Kubernetes as declared:
    command: /usr/local/libexec/clustertool/kubernetes check-objects {{ kubernetes.deployed_from(node.name) | join(' ') }}
    fix: /usr/local/libexec/clustertool/kubernetes apply-objects {{ kubernetes.deployed_from(node.name) | join(' ') }}
