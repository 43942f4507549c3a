"""The cost of finding copies as the data grows, and how many of the planted ones are found.

python benchmarks/overlap.py europarl:PATH [--sizes 10000 30000 100000]

A tenth of the texts are copies, each of a real text. The rest are real texts and, once those run
out, texts that a chain of word pairs draws from them. The peer is scikit-learn's count of word pairs.
"""

import argparse
import random
from collections import defaultdict
from itertools import pairwise

from measuring import cpu_seconds, in_new_process
from sklearn.feature_extraction.text import HashingVectorizer

from nativelang import load_corpus
from nativelang.core.documents import column, from_rows
from nativelang.splits.overlap import join_writers

CHANGES = ("a tenth edited", "a third edited", "first 50 words")


def changed(words: list[str], change: str, vocabulary: list[str], draw: random.Random) -> list[str]:
    if change == CHANGES[2]:
        return words[:50]
    share = 0.1 if change == CHANGES[0] else 1 / 3
    return [draw.choice(vocabulary) if draw.random() < share else word for word in words]


def planted_corpus(real: list[str], size: int) -> list[str]:
    """The last tenth of the texts are copies of the first tenth."""
    draw, words = random.Random(0), " ".join(real[:5000]).split()
    following = defaultdict(list)
    for word, then in pairwise([*words, words[0]]):
        following[word].append(then)
    texts = real[: size - size // 10]
    while len(texts) < size - size // 10:
        word = draw.choice(words)
        texts.append(" ".join(word := draw.choice(following[word]) for _ in range(200)))
    copies = (changed(texts[row].split(), CHANGES[row % 3], words, draw) for row in range(size // 10))
    return [*texts, *map(" ".join, copies)]


def measure(real: list[str], size: int) -> str:
    texts = planted_corpus(real, size)
    documents = from_rows({"id": str(row), "text": text} for row, text in enumerate(texts))
    ours = cpu_seconds(lambda: join_writers(documents))
    peer = cpu_seconds(lambda: HashingVectorizer(ngram_range=(2, 2)).transform(texts))
    writers = column(join_writers(documents), "author")
    found = [bool(writer) and writer == writers[row] for row, writer in enumerate(writers[-(size // 10) :])]
    shares = (f"{change} {sum(found[at::3]) / len(found[at::3]):.3f}" for at, change in enumerate(CHANGES))
    return f"{size:,} texts: {ours:.1f} s, {ours / peer:.2f} of the peer's time; found {', '.join(shares)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 30_000, 100_000])
    args = parser.parse_args()
    real = [text for split in load_corpus(args.data).values() for text in column(split, "text")]
    for size in args.sizes:
        figures, megabytes = in_new_process(measure, real, size)
        print(f"{figures}; {megabytes:,.0f} MB with the texts")


if __name__ == "__main__":
    main()
