"""Fine-tune a classifier: accelerate launch trainers/train_cls.py --data DATA --output_dir DIR"""

from nativelang.cli.trainer_script import main

if __name__ == "__main__":
    raise SystemExit(main("classifier"))
