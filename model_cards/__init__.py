"""Cards for saved models, and publishing."""
