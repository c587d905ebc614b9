"""Installs the running image onto a disk."""
