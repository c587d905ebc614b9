"""Chroots in which staff build RPMs."""
