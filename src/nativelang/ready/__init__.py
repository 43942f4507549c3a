"""The models that have a name: those that ship with the package, and those that are built on first use."""
