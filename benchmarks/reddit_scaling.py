"""Time and memory of preparing a generated Reddit-L2 tree, at several sizes.

    python benchmarks/reddit_scaling.py [--megabytes 100 1000] [--packaging chunks|raw]

Each size runs in a new process with an empty cache. It builds and cleans the corpus, draws the
more-data protocol, and reads every chosen text. The peer is a plain loop that reads the same files
and splits them into words.
"""

import argparse
import itertools
import os
import random
import sys
import tempfile
from pathlib import Path

from measuring import cpu_seconds, in_new_process

COUNTRIES = ("France", "Germany", "Italy", "Poland", "Spain", "Sweden", "Turkey", "UK")
CHUNKS_PER_USER = {"europe_data": 3, "non_europe_data": 12}
MOST_MEGABYTES, MOST_SLOWDOWN = 1500, 1.5


def generate(root: Path, megabytes: int, packaging: str) -> None:
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghilmnoprstu", k=draw.randint(1, 8))) for _ in range(5000)]
    sentences = [" ".join(draw.choices(words, k=draw.randint(8, 26))) + " .\n" for _ in range(50_000)]
    size = 0
    for number, country in enumerate(itertools.cycle(COUNTRIES)):
        if size >= megabytes * 10**6:
            return
        for half, count in CHUNKS_PER_USER.items():
            base = root / half / f"reddit.{country}.txt.tok.clean"
            # Some users write only outside the European forums, and so can be trained on.
            user = f"user{number}" if half == "europe_data" or number % 3 else f"outsider{number}"
            (base / user if packaging == "chunks" else base.parent).mkdir(parents=True, exist_ok=True)
            for chunk in range(1, count + 1):
                lines = draw.choices(sentences, k=100)
                if packaging == "chunks":
                    size += (base / user / f"chunk{chunk}").write_text("".join(lines))
                else:
                    with base.open("a") as file:
                        size += file.write("".join(f"[{user}] [forum] {line}" for line in lines))


def measure(root: Path) -> dict[str, float]:
    os.environ["NATIVELANG_CACHE"] = str(root.with_name("cache"))
    # Imports are left out of the time, since they would flatter the larger size.
    import nativelang.dataset_scripts.prepare.pipeline  # noqa: F401
    from nativelang import load_corpus
    from nativelang.core.documents import batches

    chosen = []

    def prepare() -> None:
        splits = load_corpus(f"reddit-l2:{root}", protocol="more-data")
        chosen.extend(len(batch) for split in splits.values() for batch in batches(split))

    def plain_loop() -> None:
        for path in filter(Path.is_file, root.rglob("*")):
            with path.open() as file:
                sum(len(line.split()) for line in file)

    return {"seconds": cpu_seconds(prepare), "peer": cpu_seconds(plain_loop), "texts": sum(chosen)}


def run(megabytes: int, packaging: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "corpus")
        generate(root, megabytes, packaging)
        result, peak = in_new_process(measure, root)
        return {**result, "memory": peak}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--packaging", choices=("chunks", "raw"), default="chunks")
    args = parser.parse_args()
    print("| MB | Chunks chosen | CPU seconds | Per 100 MB | Times the plain loop | Peak private MB |")
    print("|---:|---:|---:|---:|---:|---:|")
    rates, peaks = [], []
    for megabytes in sorted(args.megabytes):
        result = run(megabytes, args.packaging)
        rates.append(100 * result["seconds"] / megabytes)
        peaks.append(result["memory"])
        print(
            f"| {megabytes:,} | {result['texts']:,} | {result['seconds']:.1f} | {rates[-1]:.1f} "
            f"| {result['seconds'] / result['peer']:.1f} | {peaks[-1]:.0f} |",
            flush=True,
        )
    if rates[-1] > MOST_SLOWDOWN * rates[0] or max(peaks) > MOST_MEGABYTES:
        sys.exit("Time grew faster than the data, or memory passed 1.5 GB.")


if __name__ == "__main__":
    main()
