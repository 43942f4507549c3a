"""The command lines of the `trainers/train_*.py` scripts."""
