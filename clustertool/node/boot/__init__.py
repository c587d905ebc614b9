"""What runs on the boot node for the nodes that it boots."""
