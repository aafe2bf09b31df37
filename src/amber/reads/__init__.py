"""Alignment files, and the evidence that one pass over them yields."""
