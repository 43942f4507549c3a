"""The recipe runner: from a YAML file and the paths of its corpora to one table of results."""
