"""The cluster's secrets."""
