"""What is done to a text before a method sees it, and the check of its language."""
