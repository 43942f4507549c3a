"""The steps that clean, filter, join and sample rows."""
