"""Plumbing that knows no biology."""
