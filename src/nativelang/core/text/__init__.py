"""What is done to a text before a method sees it: cleaning, masking and the check of its language."""
