"""Quick, approximate gene finding, for the marker search and the per-bin codon models."""
