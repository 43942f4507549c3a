"""The transformer methods. Each `train_*.py` is both a method and a script for `accelerate launch`."""
