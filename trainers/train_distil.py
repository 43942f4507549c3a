"""Teach a transformer: accelerate launch trainers/train_distil.py --data DATA --output_dir DIR"""

from nativelang.cli.scripts.method import main

if __name__ == "__main__":
    raise SystemExit(main("distilled"))
