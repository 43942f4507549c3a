"""From documents to a model: fit, calibrate and adapt."""
