"""One language model per L1."""
