"""The built-in checks. `scope.py` says when each applies."""
