"""Train an LM per L1: accelerate launch trainers/train_lm.py --data DATA --output_dir DIR"""

from nativelang.cli.scripts.method import main

if __name__ == "__main__":
    raise SystemExit(main("multi-lm"))
