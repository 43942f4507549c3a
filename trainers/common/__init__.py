"""Old import paths, until their last callers have moved."""
