"""What combines capabilities."""
