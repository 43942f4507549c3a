"""What in a data set could spoil a result: duplicates, leaks and confounds."""
