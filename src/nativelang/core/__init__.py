"""The contracts and pure functions that every other package builds on."""
