"""Power, boot device and console, through the nodes' management controllers."""
