"""Go on training a masked LM: accelerate launch trainers/train_mlm.py --data DATA --output_dir DIR"""

from nativelang.cli.scripts.masked_lm import main

if __name__ == "__main__":
    raise SystemExit(main())
