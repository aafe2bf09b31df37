"""Quick, approximate gene finding, for the marker search and the codon usage of bins."""
