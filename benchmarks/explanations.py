"""Whether explanations are faithful, and what they cost, on texts that the model has not seen.

python benchmarks/explanations.py MODEL DATA [--texts 100]

The ten spans for each text's top L1 are deleted, and so are as many runs of the same lengths at random.
"""

import argparse
import time
from collections.abc import Iterable

import numpy as np

from nativelang import Identifier
from nativelang.cli.flags import add_data_flags, data_options
from nativelang.core.documents import column
from nativelang.dataset_scripts.load import load_documents
from nativelang.methods.attribution import Tokens


def deleted(text: str, spans: Iterable[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


def random_spans(tokens: Tokens, sizes: list[int], chance: np.random.Generator) -> list[tuple[int, int]]:
    """Runs of so many tokens each, which do not overlap."""
    firsts = (
        np.sort(chance.integers(len(tokens) - sum(sizes) + 1, size=len(sizes))) + np.cumsum([0, *sizes])[:-1]
    )
    return [(tokens.starts[at], tokens.ends[at + size - 1]) for at, size in zip(firsts, sizes, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--texts", type=int, default=100)
    add_data_flags(parser)
    args, chance = parser.parse_args(), np.random.default_rng(0)
    identifier = Identifier.from_pretrained(args.model)
    texts = column(load_documents([args.data], data_options(args), "evaluate"), "text")
    texts = [texts[row] for row in chance.permutation(len(texts))[: args.texts]]

    identifier.predict(texts[:1])
    start = time.process_time()
    identifier.predict(texts)
    middle = time.process_time()
    predictions = identifier.predict(texts, explain=True)
    plain, explained = middle - start, time.process_time() - middle

    drops = []
    for text, prediction in zip(texts, predictions, strict=True):
        if prediction.explanation:
            top = prediction.explanation.evidence[0]
            own = [(span.start, span.end) for span in top.supporting]
            drawn = random_spans(Tokens(text), [len(Tokens(span.text)) for span in top.supporting], chance)
            after = identifier.predict(
                [deleted(text, own), deleted(text, drawn)], min_words=1, any_language=True
            )
            logs = [{label: np.log(p) for label, p in (one.probabilities or {}).items()} for one in after]
            drops.append([top.score - one.pop(top.label) + np.mean([*one.values()]) for one in logs])
    table = np.array(drops)
    for name, side in zip(("top spans", "random spans"), table.T, strict=True):
        margin = 1.96 * side.std(ddof=1) / len(side) ** 0.5
        print(f"Deleting {name} lowers the score by {side.mean():.2f} ± {margin:.2f}")
    print(f"The top spans lower it more in {(table[:, 0] > table[:, 1]).sum()} of {len(table)} texts")
    print(f"It takes {explained / len(texts):.3f} CPU seconds a text, or {explained / plain:.1f} predictions")


if __name__ == "__main__":
    main()
