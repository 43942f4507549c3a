"""Hide domains: accelerate launch trainers/train_dann.py --data DATA --target DATA --output_dir DIR"""

from nativelang.cli.trainer_script import main

if __name__ == "__main__":
    raise SystemExit(main("adversarial"))
