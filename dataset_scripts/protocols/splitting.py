"""Putting each row on a side: by the release's own splits, or by a protocol."""

import re
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from datasets import Dataset

from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.dataset_scripts.prepare.sampling import lots, ranks, shared_labels
from nativelang.dataset_scripts.prepare.steps import codes, holds, numbers, writers
from nativelang.dataset_scripts.protocols.named import SIDES, TEST, TRAIN, UNUSED, VALIDATION, WHOLE, Protocol


@dataclass(frozen=True)
class Draw:
    """What a protocol splits."""

    documents: Dataset
    origin: np.ndarray  # the number of each row's DATA argument
    fold: int
    seed: int


def own_sides(documents: Dataset, origin: np.ndarray) -> np.ndarray:
    splits, names = codes(documents, "split")
    sides = np.array([SIDES.get(name, UNUSED) for name in names] + [WHOLE], np.int8)[splits]
    for source in np.unique(origin):
        # The Hub calls the only split of a dataset "train", and such a dataset is not split at all.
        # Nor is one whose splits are other things, such as languages.
        own = origin == source
        if len(np.unique(splits[own])) == 1 or (sides[own] == UNUSED).all():
            sides[own] = WHOLE
    if (unused := sides == UNUSED).any():
        others = ", ".join(names[code] for code in np.unique(splits[unused]))
        log.warning(
            "Left out %d texts of splits that are not train, validation or test: %s.", unused.sum(), others
        )
    return sides


def official(draw: Draw) -> np.ndarray:
    sides = own_sides(draw.documents, draw.origin)
    if (sides == WHOLE).all():
        raise InputError("This data has no official splits. Leave --protocol out, or give by-author.")
    return sides


def author_lots(documents: Dataset, seed: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's author, and for each author an L1 (that of their first text) and a lot."""
    authors, names = writers(documents), codes(documents, "author")[1]
    first = np.unique(authors, return_index=True)[1]
    nameless = map(str, numbers(documents, "key")[first[len(names) :]])
    return authors, codes(documents, "label")[0][first], lots([*names, *nameless], seed)


def by_author(draw: Draw) -> np.ndarray:
    authors, labels, drawn = author_lots(draw.documents, draw.seed)
    places, total = ranks(labels, drawn), np.bincount(labels + 1)[labels + 1]
    tenth = np.maximum(1, np.round(total / 10))
    # An L1 always keeps an author to train on.
    sides = np.select(
        [places == total - 1, places < tenth, places < 2 * tenth], [TRAIN, TEST, VALIDATION], TRAIN
    )
    return sides[authors]


def _test_on(documents: Dataset, test: np.ndarray) -> np.ndarray:
    """Test on the rows of the mask, and train on the rest, without the test authors' other texts."""
    authors = writers(documents)
    shared = ~test & np.isin(authors, authors[test])
    if shared.any():
        log.info("Removed %s training texts whose authors are on the test side.", f"{shared.sum():,}")
    return np.select([test, shared], [TEST, UNUSED], TRAIN)


def cross_prompt(draw: Draw) -> np.ndarray:
    prompts = sorted(codes(draw.documents, "prompt")[1])
    if len(prompts) < max(2, draw.fold + 1):
        raise InputError(
            f"The data has {len(prompts)} prompt(s), too few for fold {draw.fold} of cross-prompt. "
            "Add a column named prompt, or choose an earlier fold."
        )
    held_out = set(prompts[draw.fold :: 8])
    return _test_on(draw.documents, holds(draw.documents, "prompt", held_out.__contains__))


def cross_corpus(draw: Draw) -> np.ndarray:
    test = draw.origin == draw.origin.max()
    if test.all():
        raise InputError("cross-corpus needs several DATA. Give the training corpora, then the test corpus.")
    shared = shared_labels(draw.documents, test)
    if len(shared) < 2:
        raise InputError("The training and test corpora share fewer than two L1s. Try --merge-labels.")
    log.info("The corpora share %s.", ", ".join(shared))
    return np.where(
        holds(draw.documents, "label", shared.__contains__), _test_on(draw.documents, test), UNUSED
    )


def fce_paper(draw: Draw) -> np.ndarray:
    exam = re.compile(r"0100_2001_6\b|0100\*2001\*01\b")
    return np.where(holds(draw.documents, "prompt", lambda prompt: bool(exam.match(prompt))), TEST, TRAIN)


def apply_protocol(protocol: Protocol, draw: Draw) -> np.ndarray:
    """A side per row. In a mix, the rows of corpora that the protocol is not for keep their own sides."""
    if draw.fold >= protocol.folds:
        raise InputError(f"{protocol.name} has no fold {draw.fold}. Give 0 to {protocol.folds - 1}.")
    module, _, name = protocol.function.partition(":")
    function = getattr(import_module(f"nativelang.dataset_scripts.protocols.{module}"), name)
    if protocol.corpus is None:
        sides = function(draw, **protocol.settings).astype(np.int8)
    else:
        rows = np.flatnonzero(holds(draw.documents, "corpus", protocol.corpus.__eq__))
        if not len(rows):
            raise InputError(
                f"Protocol {protocol.name} is for {protocol.corpus}. For other data, try by-author."
            )
        sides = own_sides(draw.documents, draw.origin)
        part = Draw(draw.documents.select(rows), draw.origin[rows], draw.fold, draw.seed)
        sides[rows] = function(part, **protocol.settings)
    if not ((sides == TRAIN).any() and (sides == TEST).any()) and protocol.name != "official":
        raise InputError(
            f"Protocol {protocol.name} leaves one side empty. It needs more authors, or other data."
        )
    if protocol.leak:
        log.warning("Protocol %s leaks: %s. Use it only to reproduce a table.", protocol.name, protocol.leak)
    return sides


def settle_overlap(documents: Dataset, sides: np.ndarray, keep_as_is: bool) -> np.ndarray:
    """Take texts that are also held out off the training side, or only warn if the splits are official."""
    if not ((sides == VALIDATION) | (sides == TEST)).any():
        return sides
    keys, authors = numbers(documents, "key"), codes(documents, "author")[0]
    texts = np.zeros(len(sides), bool)
    people: set[int] = set()
    for side, later in ((TRAIN, (VALIDATION, TEST)), (VALIDATION, (TEST,))):
        held_out = np.isin(sides, later)
        texts |= (sides == side) & np.isin(keys, keys[held_out])
        people.update(np.intersect1d(authors[sides == side], authors[held_out & (authors >= 0)]).tolist())
    if keep_as_is and (texts.any() or people):
        log.warning(
            "The splits share %s author(s) and %s text(s), which flatters results. They stay as they are.",
            f"{len(people):,}",
            f"{texts.sum():,}",
        )
    elif texts.any():
        log.info("Removed %s training text(s) that are also on the held-out side.", f"{texts.sum():,}")
        return np.where(texts, UNUSED, sides)
    return sides
