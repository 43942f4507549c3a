"""What every package needs: documents, labels, options, errors and progress."""
