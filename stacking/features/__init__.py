"""From a text to hashed n-gram features."""
