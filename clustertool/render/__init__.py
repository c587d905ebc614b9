"""A Cluster and its roles as desired state. No effects."""
