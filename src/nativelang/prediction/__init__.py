"""Labelling whole inputs: streams, shards, and the formats of the results."""
