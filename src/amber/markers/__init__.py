"""Single-copy marker genes, and the completeness and contamination that they imply."""
