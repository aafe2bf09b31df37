"""DNA: contigs, their k-mers and genes, and the bins that they form."""
