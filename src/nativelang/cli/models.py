"""The commands for what is kept on this machine: models and cache."""

import shutil
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nativelang.cli import flags
from nativelang.core import InputError, suggest
from nativelang.core.display import printable, text_table
from nativelang.dataset_scripts.options import DataOptions
from nativelang.ready import catalog
from nativelang.ready.catalog import MODELS, SHIPPED
from nativelang.storage.cache import PARTS, cache_root, entries, remove
from nativelang.storage.files import check_new_folder
from nativelang.storage.manifest import MANIFEST, read_manifest


def models_flags(parser: ArgumentParser) -> None:
    help = "build a model anew, from the download or from your corpora, each given as corpus:PATH"
    parser.add_argument("--build", nargs="+", metavar="NAME[:PATH]", help=help)
    flags.add_options(parser, DataOptions, ["accept_licence"])
    flags.add_out_flags(parser, "build it here, and not in the cache", required=False)


def _recorded(name: str) -> dict[str, str]:
    """What a built model says of itself. A user's copy may be only a part of the corpus."""
    if name not in SHIPPED and not catalog.is_built(name):
        remedy = f"use it with --accept-licence, or run: nativelang models --build {name}:PATH"
        return {"State": f"not built; {remedy}"}
    manifest = read_manifest(folder := catalog.ready_folder(name))
    found = {"State": "ships with the package", "L1s": ", ".join(manifest.labels)}
    if name in SHIPPED:
        return found
    training = manifest.training
    found["State"] = f"built from {sum(training['documents'].values()):,} texts, in {folder}"
    found["Accuracy"] = "not measured, because no writer could be held out"
    if (accuracy := training.get("held_out_accuracy")) is not None:
        unknown = "texts, whose writers are unknown and may be on both sides"
        who = "writers" if training["authors"] else unknown
        found["Accuracy"] = f"{accuracy:.2f} on held-out {who}; they also calibrated it, so it may be high"
    return found


def _describe(name: str) -> None:
    model, corpus = MODELS[name], catalog.corpus_of(name)
    facts = {
        "Tells": model.purpose,
        "Not for": model.not_for,
        "L1s": model.labels,
        "Accuracy": model.accuracy,
        "Data": f"{corpus.title}: {corpus.credit}",
        "Terms": corpus.licence,
    }
    try:
        facts |= _recorded(name)
    except InputError as error:  # one damaged model must not hide the others
        facts["State"] = str(error)
    print(f"{name} (here, the folder of that name is used instead)" if Path(name).is_dir() else name)
    width = max(shutil.get_terminal_size((120, 0)).columns - 12, 40)
    for heading, fact in facts.items():
        lines = textwrap.wrap(printable(fact), width, break_long_words=False, break_on_hyphens=False)
        print(f"  {heading:<10}" + f"\n{'':12}".join(lines))
    print()


def _build(args: Namespace) -> None:
    name, _, path = args.build[0].partition(":")
    data = args.build if path else args.build[1:]
    if name not in MODELS:
        raise InputError(f"There is no ready model {name!r}. {suggest(name, MODELS)}")
    if name in SHIPPED and not (data and args.out):
        raise InputError(
            f"{name} is built already. To make it anew, give its corpora as corpus:PATH, and --out DIR."
        )
    if args.out:
        check_new_folder(args.out, args.overwrite, MANIFEST)
    if name not in SHIPPED and not args.accept_licence:
        flags.agree(catalog.LicenceNeeded(name))
    from nativelang.ready.build import build

    build(name, data, out := args.out or catalog.place_of(name), again=True)
    print(f"Built {name} in {out}.")


def models(args: Namespace) -> None:
    if args.build is not None:
        _build(args)
    elif args.out:
        raise InputError("--out is for a model that is being built. Add --build NAME, or drop it.")
    else:
        for name in MODELS:
            _describe(name)
        print('Give a name wherever MODEL goes, as in: nativelang predict NAME --text "..."')


def cache_flags(parser: ArgumentParser) -> None:
    help = f"delete these parts, of {', '.join(PARTS)} (default: all but models)"
    parser.add_argument("--clear", nargs="*", choices=PARTS, metavar="PART", help=help)


def _size(part: str) -> str:
    paths = (path for entry in entries(part) for path in (entry, *entry.rglob("*")))
    sizes = [path.stat().st_size for path in paths if path.is_file()]
    return f"{sum(sizes) / 1e6:,.1f} MB" if sizes else "empty"


def _clear(parts: list[str]) -> None:
    for part in parts:
        size = _size(part)
        for entry in entries(part):
            remove(entry)
        if size != "empty":
            print(f"Deleted {part} ({size}).")


def cache(args: Namespace) -> None:
    if args.clear is not None:
        # A model that is built again needs its corpus, and a later release may build it differently.
        _clear(args.clear or [part for part in PARTS if part != "models"])
    print(f"The cache is in {printable(str(cache_root()))}.")
    rows = [(part, _size(part), holds) for part, (_, holds) in PARTS.items()]
    print(text_table(("part", "size", "holds"), rows, "lr"))
    if args.clear is None:
        print("To empty all but the models, run this while nothing else runs: nativelang cache --clear")
