"""Refinement: a statistical model of each bin, by which every contig is placed."""
