"""`python -m nativelang`, which is also what Accelerate launches."""

import sys

from nativelang.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
