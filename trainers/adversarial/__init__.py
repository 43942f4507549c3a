"""A classifier that is trained to ignore the domain."""
