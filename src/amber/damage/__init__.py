"""The damage model. Each function takes counts summed at any level: contig, bin or library."""
