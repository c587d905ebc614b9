"""Root file systems for nodes and jails: built from packages and roles, named by their content."""
