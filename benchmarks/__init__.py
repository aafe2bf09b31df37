"""Compare AMBER with other binners on communities with known truth."""
