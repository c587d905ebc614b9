files:
  /usr/local/libexec/clustertool/prolog: {source: run-steps, mode: "0755"}
  /usr/local/libexec/clustertool/epilog: {source: run-steps, mode: "0755"}
  "/etc/clustertool/prolog.d/50-{{ item.name }}":
    {each: shell.numbered(cluster.slurm.prolog), content: "{{ item.text }}", mode: "0755"}
  "/etc/clustertool/epilog.d/50-{{ item.name }}":
    {each: shell.numbered(cluster.slurm.epilog), content: "{{ item.text }}", mode: "0755"}
validate:
  # A step that fails drains its node, and so in time the whole cluster.
  - |
    for step in {{ staged }}/etc/clustertool/*log.d/*; do
      [ -e "$step" ] || continue
      case $(head -n 1 "$step") in
        '#!'*bash*) bash -n "$step" ;;
        '#!'*/sh | '#!'*/sh\ * | '#!'*\ sh) sh -n "$step" ;;
        '#!'*) ;;
        *) sh -n "$step" ;;
      esac || exit 1
    done
