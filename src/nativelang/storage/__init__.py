"""Files that we write and read again: saved models, the cache, migrations and the Hub."""
