"""Score files: the table, reading it from anywhere, and lining several up."""
