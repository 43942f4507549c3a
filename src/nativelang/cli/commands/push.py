"""`nativelang push`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from nativelang.cli.flags.common import user_path
from nativelang.core.progress import log

if TYPE_CHECKING:
    from nativelang.model_cards.push import Upload
    from nativelang.model_cards.upload import Destination

_NAMES_SHOWN = 5


def add_publishing_flags(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    """The flags that the training scripts share."""
    parser.add_argument(
        "--license", "--licence", dest="licence", metavar="ID", help="for the card, such as cc-by-nc-4.0"
    )
    parser.add_argument(
        "--confirm-rights",
        action="store_true",
        help="I have the right to upload this restricted data or model",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=user_path, metavar="DIR", help="a saved model or an exported dataset")
    parser.add_argument("repo_id", metavar="REPO_ID", help="owner/name, or a name in your own account")
    parser.add_argument("--public", action="store_true", help="let everyone see it (default: private)")
    parser.add_argument("--space", action="store_true", help="publish the model's page, as a Space")
    parser.add_argument("--dry-run", action="store_true", help="list what would be sent, and send nothing")
    parser.add_argument(
        "--overwrite", action="store_true", help="write into a repository that has other work"
    )
    add_publishing_flags(parser)


def ask_rights(corpora: Iterable[str], confirmed: bool, may_ask: bool = True) -> bool:
    """Show the terms of any restricted corpus. A person at a terminal may confirm there, without the flag."""
    from nativelang.model_cards.push import restricted_corpora

    restricted = restricted_corpora(corpora)
    for corpus in restricted:
        log.warning("%s is restricted. Its licence: %s.", corpus.title, corpus.licence)
    if confirmed or not (restricted and may_ask and sys.stdin and sys.stdin.isatty()):
        return confirmed
    print("Do you have the right to upload this? Type yes to go on: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() == "yes"


def _place(parcel: Upload, destination: Destination) -> str:
    return f"the {'public' if destination.public else 'private'} {parcel.kind} {destination.repo_id}"


def _list(parcel: Upload, destination: Destination) -> None:
    sizes = parcel.sizes()
    total = sum(sizes.values())
    print(f"These {len(sizes)} files, {total:,} bytes in all, would go to {_place(parcel, destination)}:")
    for name, size in sizes.items():
        print(f"{size:>15,}  {name}")
    print("Nothing was sent.")


def send(parcel: Upload, destination: Destination, confirmed: bool) -> None:
    from nativelang.model_cards.push import push

    commit = push(parcel, destination, confirmed)
    print(f"Pushed {len(parcel.files)} files to {_place(parcel, destination)}: {commit.url}")
    if parcel.kind != "space":
        print(f"This revision is {destination.repo_id}@{commit.revision}")


def run(args: argparse.Namespace) -> None:
    from nativelang.model_cards.push import pack, restricted_corpora
    from nativelang.model_cards.upload import Destination, full_id

    destination = Destination(args.repo_id, args.public, args.overwrite)
    if "/" not in args.repo_id and not args.dry_run:
        destination = replace(destination, repo_id=full_id(destination))
    parcel = pack(args.folder, destination.repo_id, args.space, args.licence)
    if left := parcel.left_behind:
        more = f" and {len(left) - _NAMES_SHOWN:,} more" if len(left) > _NAMES_SHOWN else ""
        log.info(
            "Left behind, as no part of the %s: %s%s.", parcel.kind, ", ".join(left[:_NAMES_SHOWN]), more
        )
    confirmed = ask_rights(parcel.corpora, args.confirm_rights, may_ask=not args.dry_run)
    if not args.dry_run:
        send(parcel, destination, confirmed)
        return
    if restricted_corpora(parcel.corpora) and not confirmed:
        log.info("The real push will ask you to confirm your right to upload it, or need --confirm-rights.")
    _list(parcel, destination)
