"""Joins between genomes within a contig."""
