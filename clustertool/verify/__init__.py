"""Checks of the live cluster: pytest and testinfra, over paramiko."""
