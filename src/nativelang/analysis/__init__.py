"""What a data set shows without a model: the audit, markers and error profiles."""
