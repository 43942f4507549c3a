"""What is written to disk: whole files, manifests, caches, and downloads from the Hub."""
