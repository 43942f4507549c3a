"""What people are shown: notes and progress, tables and templates, with users' text kept as text."""
