"""A fine-tuned sequence classifier."""
