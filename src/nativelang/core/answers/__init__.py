"""From raw scores to an answer: screening, calibration, the shift to a target, and the decision."""
