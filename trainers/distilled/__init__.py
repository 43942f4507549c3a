"""A classifier that learns from another model's scores."""
