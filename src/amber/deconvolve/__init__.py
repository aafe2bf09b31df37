"""Each read's age, and the consensus of the ancient and of the modern reads."""
