"""C3's parallel commands."""
