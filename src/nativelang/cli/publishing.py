"""The commands that share data and models: export and push."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from nativelang.cli import flags
from nativelang.core import log
from nativelang.core.options import split_commas

if TYPE_CHECKING:  # the functions import what they use, so that `--help` stays quick
    from nativelang.model_cards.push import Destination, Upload

_NAMES_SHOWN = 5


def export_flags(parser: ArgumentParser) -> None:
    flags.add_out_flags(parser, "the folder to write")
    help = "protocols to write as configs, or default"
    parser.add_argument("--configs", type=split_commas, metavar="A,B", help=help)
    parser.add_argument("--all-folds", action="store_true", help="write a config for each fold of a protocol")
    help = "the pseudonyms' key (default: one made in DIR.work)"
    parser.add_argument("--key-file", type=flags.user_path, metavar="FILE", help=help)
    flags.add_data(parser)


def export(args: Namespace) -> None:
    from nativelang.dataset_scripts.export import export as write_dataset

    own = flags.given(args, ["configs", "all_folds", "key_file", "overwrite"])
    for config in write_dataset(args.data, flags.data_options(args), args.out, **own):
        sizes = (f"{rows.total():,} {split}" for split, rows in config.counts.items())
        print(f"{config.name}: {', '.join(sizes)}")
    print(f"The dataset is in {args.out}.")


def add_publishing_flags(parser: flags.Parser) -> None:
    """The flags that the training scripts share."""
    help = "for the card, such as cc-by-nc-4.0"
    parser.add_argument("--license", "--licence", dest="licence", metavar="ID", help=help)
    help = "I have the right to upload this restricted data or model"
    parser.add_argument("--confirm-rights", action="store_true", help=help)


def push_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=flags.user_path, metavar="DIR", help="a saved model or an exported dataset")
    add("repo_id", metavar="REPO_ID", help="owner/name, or a name in your own account")
    add("--public", action="store_true", help="let everyone see it (default: private)")
    add("--space", action="store_true", help="publish the model's page, as a Space")
    add("--dry-run", action="store_true", help="list what would be sent, and send nothing")
    add("--overwrite", action="store_true", help="write into a repository that has other work")
    add_publishing_flags(parser)


def ask_rights(corpora: Iterable[str], confirmed: bool, may_ask: bool = True) -> bool:
    """Show the terms of any restricted corpus. A person at a terminal may confirm there, without the flag."""
    from nativelang.model_cards.push import restricted_corpora

    restricted = restricted_corpora(corpora)
    for corpus in restricted:
        log.warning("%s is restricted. Its licence: %s.", corpus.title, corpus.licence)
    if confirmed or not (restricted and may_ask):
        return confirmed
    return flags.confirm("Do you have the right to upload this? Type yes to go on:", ["yes"])


def _place(upload: Upload, destination: Destination) -> str:
    return f"the {'public' if destination.public else 'private'} {upload.kind} {destination.repo_id}"


def _print_files(upload: Upload, destination: Destination) -> None:
    sizes = upload.sizes()
    total = sum(sizes.values())
    print(f"These {len(sizes)} files, {total:,} bytes in all, would go to {_place(upload, destination)}:")
    for name, size in sizes.items():
        print(f"{size:>15,}  {name}")
    print("Nothing was sent.")


def send(upload: Upload, destination: Destination, confirmed: bool) -> None:
    from nativelang.model_cards.push import push as push_upload

    commit = push_upload(upload, destination, confirmed)
    print(f"Pushed {len(upload.files)} files to {_place(upload, destination)}: {commit.url}")
    if upload.kind != "space":
        print(f"This revision is {destination.repo_id}@{commit.revision}")


def push(args: Namespace) -> None:
    from nativelang.model_cards.push import Destination, full_id, pack, restricted_corpora

    destination = Destination(args.repo_id, args.public, args.overwrite)
    if "/" not in args.repo_id and not args.dry_run:
        destination = replace(destination, repo_id=full_id(destination))
    upload = pack(args.folder, destination.repo_id, args.space, args.licence)
    if left := upload.left_behind:
        more = f" and {len(left) - _NAMES_SHOWN:,} more" if len(left) > _NAMES_SHOWN else ""
        log.info(f"Left behind, as no part of the {upload.kind}: {', '.join(left[:_NAMES_SHOWN])}{more}.")
    confirmed = ask_rights(upload.corpora, args.confirm_rights, may_ask=not args.dry_run)
    if not args.dry_run:
        send(upload, destination, confirmed)
        return
    if restricted_corpora(upload.corpora) and not confirmed:
        log.info("The real push will ask you to confirm your right to upload it, or need --confirm-rights.")
    _print_files(upload, destination)
