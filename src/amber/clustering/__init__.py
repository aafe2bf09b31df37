"""Marker-guided Leiden clustering of the consensus graph."""
