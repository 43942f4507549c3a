"""Time and memory of the whole `nativelang train` command on generated data, at several sizes.

OMP_NUM_THREADS=1 python benchmarks/ngram_scaling.py fce:PATH [--rows 100000 1000000]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from generated import write_generated
from measuring import cpu_seconds, in_new_process

from nativelang.cli.main import main as nativelang


def train(data: Path) -> float:
    os.environ["NATIVELANG_CACHE"] = str(data.with_name("cache"))
    command = ["train", str(data), "--out", str(data.with_name("model"))]
    return cpu_seconds(lambda: nativelang(command) and sys.exit("Training failed."))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", metavar="DATA", help="the real corpus whose sentences are recombined")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    args = parser.parse_args()
    results = []
    for rows in args.rows:
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch, "generated.jsonl")
            write_generated(args.data, rows, data)
            results.append((rows, data.stat().st_size / 1e6, *in_new_process(train, data)))
    print("| Documents | MB | CPU seconds | Times the first | Peak private MB |\n|---:|---:|---:|---:|---:|")
    for rows, size, seconds, memory in results:
        print(f"| {rows:,} | {size:.0f} | {seconds:.0f} | {seconds / results[0][2]:.1f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
