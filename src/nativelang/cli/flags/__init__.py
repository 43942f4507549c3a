"""The flags that several commands share, by subject."""
