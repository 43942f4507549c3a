"""Fine-tune a classifier: accelerate launch trainers/train_cls.py --data DATA [--output_dir DIR]"""

from nativelang.cli.scripts.method import main

if __name__ == "__main__":
    raise SystemExit(main("classifier"))
