"""`--push_to_hub` in the training scripts. It pushes the saved folder, never the Trainer's checkpoints."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from nativelang.cli.publishing import ask_rights, send
from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError
from nativelang.core.progress import is_main_process, world_size

if TYPE_CHECKING:
    from nativelang.model_cards.upload import Destination


@dataclass
class ScriptPush:
    """Whatever can stop the push is checked before the training, which may take hours."""

    args: argparse.Namespace
    destination: Destination | None  # None if no push was asked for

    @classmethod
    def from_flags(cls, args: argparse.Namespace, flags: dict[str, Any]) -> ScriptPush:
        """Takes the Hub's flags out of `flags`, which get stored with the run: a token must not be."""
        from nativelang.model_cards.push import check_licence
        from nativelang.model_cards.upload import Destination, full_id

        hub = {name: flags.pop(name) for name in list(flags) if name.startswith("hub_")}
        if not flags.pop("push_to_hub", False):
            return cls(args, None)
        if hub.get("hub_revision") not in (None, "main"):
            raise InputError("A push goes to the main branch. Drop --hub_revision.")
        if hub.get("hub_strategy", "end") != "end" or hub.get("hub_always_push"):
            raise InputError("Only the finished model is pushed. Drop --hub_strategy and --hub_always_push.")
        check_licence(args.licence)
        name = hub.get("hub_model_id") or args.out.resolve().name
        destination = Destination(
            name, public=hub.get("hub_private_repo") is False, token=hub.get("hub_token")
        )
        return cls(args, replace(destination, repo_id=full_id(destination)))

    def check_rights(self, data: Iterable[Documents | None], options: Mapping[str, Any]) -> None:
        from nativelang.model_cards.provenance import checkpoint_corpora
        from nativelang.model_cards.push import require_rights

        if self.destination is None:
            return
        corpora = {name for documents in data if documents for name in column(documents, "corpus")}
        corpora.update(checkpoint_corpora(options["model"]) if options.get("model") else [])
        # The processes of a launch cannot all read the answer.
        self.args.confirm_rights = ask_rights(corpora, self.args.confirm_rights, may_ask=world_size() == 1)
        require_rights(corpora, self.args.confirm_rights)

    def check_writers(self, documents: Documents) -> None:
        from nativelang.model_cards.push import check_writers_known

        check_writers_known(self.destination is None or all(column(documents, "author")))

    def run(self) -> None:
        from nativelang.model_cards.push import pack

        args, destination = self.args, self.destination
        if destination is None or not is_main_process():
            return
        try:
            send(pack(args.out, destination.repo_id, licence=args.licence), destination, args.confirm_rights)
        except InputError as error:
            command = ["nativelang", "push", str(args.out), destination.repo_id]
            command += ["--public"] * destination.public + ["--license", args.licence] * bool(args.licence)
            raise InputError(f"{error} The model is saved; to push it, run: {shlex.join(command)}") from error
