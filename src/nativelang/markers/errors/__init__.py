"""What the writers of each L1 get wrong, from a corpus's error annotation."""
