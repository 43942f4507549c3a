"""From documents to a calibrated model, whatever the method."""
