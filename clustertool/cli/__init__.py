"""Parses, calls and prints."""
