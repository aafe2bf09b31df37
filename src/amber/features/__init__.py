"""What the encoder and the graph know of each long contig."""
