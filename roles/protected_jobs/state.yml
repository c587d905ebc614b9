packages: [python3, "{{ distro.nfs_client if not node.is_container }}"]
files:
  /etc/clustertool/protected-jobs.json: {content: "{{ protected.jobs_json(node.name, node.mounter) }}"}
  # After the step that counts the node's jobs, and after the one that ends their SSH sessions.
  /etc/clustertool/prolog.d/20-protected: {source: protected_jobs.py, mode: "0755"}
  # Kept, since a job may have the file system mounted when the role leaves.
  /etc/clustertool/epilog.d/95-protected: {source: protected_jobs.py, mode: "0755", keep: true}
