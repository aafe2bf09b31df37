"""Small communities with known truth, for the demo and for tests."""
