"""A study's genomes: their species, their quality by MIMAG, and where each occurs."""
