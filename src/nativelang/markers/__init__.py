"""What the writers of each L1 overuse, underuse and get wrong."""
