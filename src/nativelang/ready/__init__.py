"""The models that have a name: one that ships with the package, and those that are built on first use."""
