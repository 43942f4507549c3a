"""Hide domains: accelerate launch trainers/train_dann.py --data DATA --target DATA --output_dir DIR"""

from nativelang.cli.scripts.method import main

if __name__ == "__main__":
    raise SystemExit(main("adversarial"))
