"""Memory of batch prediction as it goes, and whether a killed run restarts to the same rows.

python benchmarks/batch_prediction.py MODEL fce:PATH [--rows 1000000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
from generated import write_generated
from measuring import private_megabytes


def predict(model: str, data: Path, out: Path, kill_at: int | None = None) -> dict[int, float]:
    """Run the command, and kill it once `kill_at` shards exist. Returns peak memory by count of shards."""
    command = [sys.executable, "-m", "nativelang", "predict", model, str(data), "--out", str(out), "--resume"]
    peaks: dict[int, float] = {}
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            shards = len(list(out.glob("part-*")))
            peaks[shards] = max(peaks.get(shards, 0), private_megabytes(process))
            if kill_at is not None and shards >= kill_at:
                process.kill()
            time.sleep(0.1)
    if (process.returncode == 0) != (kill_at is None):
        sys.exit("The run failed, or it finished before the kill.")
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA", help="the real corpus whose sentences are recombined")
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data, whole, broken = (Path(scratch, name) for name in ("generated.jsonl", "whole", "broken"))
        write_generated(args.data, args.rows, data)
        start = time.perf_counter()
        peaks = predict(args.model, data, whole)
        seconds = time.perf_counter() - start
        print(
            f"{args.rows:,} rows, {data.stat().st_size / 1e6:.0f} MB: "
            f"{seconds:.0f} s, {args.rows / seconds:,.0f} rows/s"
        )
        fifths = [f"{part.max():.0f}" for part in np.array_split([*peaks.values()], 5) if len(part)]
        print(f"Peak private MB of all the processes, in each fifth of the run: {', '.join(fifths)}")
        for share in (0.3, 0.7):
            predict(args.model, data, broken, kill_at=int(share * max(peaks)))
        predict(args.model, data, broken)
        rows = pq.read_table(whole)
        if len(rows) != args.rows or not rows.equals(pq.read_table(broken)):
            sys.exit("The killed run's rows differ from the unbroken run's.")
        print("Killed twice and restarted: the same rows.")


if __name__ == "__main__":
    main()
