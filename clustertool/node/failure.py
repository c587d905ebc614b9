"""What goes wrong on a node, in words for the admin."""

from __future__ import annotations


class Failure(Exception):
    @staticmethod
    def describe(error: Exception) -> str:
        if isinstance(error, OSError) and error.filename:
            return f"{error.filename}: {error.strerror}"
        return str(error)
