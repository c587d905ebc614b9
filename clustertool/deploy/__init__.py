"""Observe, plan, apply and record."""
