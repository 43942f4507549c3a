"""The real corpora on which a model for learners is measured. docs/results.md describes them."""

import argparse
from pathlib import Path

from nativelang import load_corpus


def add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fce", help="your copy of FCE")
    parser.add_argument("folder", type=Path, help="holds pelic/, europarl/ and the .jsonl.gz tables")


def _rows(data, **flags) -> list[dict]:
    return [row for part in load_corpus(data, **flags).values() for row in part]


def learners(args: argparse.Namespace) -> dict[str, list[dict]]:
    pelic = sorted(args.folder.glob("pelic/three-l1-*.csv"))
    return {
        "FCE-14": _rows(f"fce:{args.fce}", min_authors=60),
        "PELIC": _rows(pelic, min_words=50, drop_duplicates=True),
        "REALEC": _rows(args.folder / "realec.jsonl.gz"),
        "NICT JLE": _rows(args.folder / "nict-jle.jsonl.gz"),
    }


def fluent_writers(args: argparse.Namespace) -> dict[str, list[dict]]:
    """Natives, whose label is English, and others."""
    return {
        "MICUSP": _rows(args.folder / "micusp.jsonl.gz"),
        "Europarl": _rows(args.folder / "europarl/own-english.jsonl.gz"),
        "AMI": _rows(args.folder / "ami.jsonl.gz"),
    }
