"""A linear model on a frozen language model."""
