"""Containers that stand in for a cluster."""
