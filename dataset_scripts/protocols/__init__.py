"""The ways to split data into training and test sides."""
