"""What a node runs as it boots: it fetches its identity and becomes it. The role `netboot` installs this."""
