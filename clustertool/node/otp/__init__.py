"""One-time codes on a virtual login."""
