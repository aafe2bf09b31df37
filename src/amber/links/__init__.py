"""Pairs of contigs that the assembly itself suggests lie side by side."""
