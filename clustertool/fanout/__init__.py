"""Run or copy on many nodes over held SSH connections."""
