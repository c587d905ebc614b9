secrets:
  # One for all brokers and replicas, so that users see the same key whichever host answers.
  broker_key: {generate: ssh_key, adopt: cat /etc/clustertool/kubernetes/host_key 2>/dev/null || true}
files:
  /usr/local/libexec/clustertool/kubernetes: {source: kubernetes.py, mode: "0755"}
  # Kept, since it runs after the last broker has left.
  /usr/local/libexec/clustertool/retire-images: {source: retire-images, mode: "0755", keep: true}
  /etc/clustertool/kubernetes/host_key: {secret: broker_key, run: /usr/local/libexec/clustertool/retire-images}
  /etc/clustertool/kubernetes/host_key.pub: {content: "{{ public_key('broker_key') }}\n"}
checks:
  the host has what brokers and instances need:
    command: /usr/local/libexec/clustertool/kubernetes check-host {{ kubernetes.brokers | join(' ') }}
    fix: /usr/local/libexec/clustertool/kubernetes prepare-host {{ kubernetes.brokers | join(' ') }}
