"""From a method's raw scores to an answer: calibration, the verdict and explanations."""
