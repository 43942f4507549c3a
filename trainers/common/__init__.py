"""What the transformer methods share."""
