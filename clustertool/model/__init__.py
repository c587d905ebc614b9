"""cluster.yml as a frozen, typed Cluster."""
