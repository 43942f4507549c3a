"""What the writers of each L1 overuse and underuse."""
