"""From a DATA argument to its builder."""

import re
from importlib import import_module
from pathlib import Path

from nativelang.core.documents import CONTEXT_FIELDS
from nativelang.core.errors import InputError
from nativelang.core.progress import log
from nativelang.dataset_scripts.archives import download
from nativelang.dataset_scripts.builder import DocumentBuilder
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.dataset_scripts.locations import InMemory, Source, locate, split_parts
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.user_data import UserFiles, UserTables, card_parts, hub_tables
from nativelang.readers.tables import table_files


def _warn_if_published(path: Path) -> None:
    """A plain table is taken for the user's own data."""
    names = [file.name for file in (table_files(path) if path.is_dir() else [path])]
    for corpus in CORPORA.values():
        if corpus.table and any(re.match(corpus.table, name) for name in names):
            log.warning(
                "If %s holds %s, give it as %s:PATH. As a plain table, its terms are not checked.",
                path, corpus.title, corpus.name,
            )  # fmt: skip


def builder_for(
    source: Source, options: DataOptions, labelled: bool, strict: bool, mixed: bool
) -> DocumentBuilder:
    """`labelled` requires a label column, and `strict` refuses a row that cannot be read.

    In a `mixed` set of sources, each corpus takes the words of --data-config that it knows.
    """
    if isinstance(source, InMemory):
        return UserTables(source, options.columns, labelled, strict)
    place, config = locate(source, options.data_revision), options.data_config
    if corpus := place.corpus:
        module, _, name = corpus.builder.partition(":")
        builder = getattr(import_module(f"nativelang.dataset_scripts.corpora.{module}"), name)
        named = [*filter(None, (options.prompt_column, options.proficiency_column, *options.domain_column))]
        if named and not (builder.has_columns or mixed):
            raise InputError(
                f"{corpus.title} has no column {named[0]!r}. Its fields are {', '.join(CONTEXT_FIELDS)}."
            )
        path = place.path or corpus.folder or download(corpus, options.accept_licence)
        if mixed and config:
            known = [*builder.layouts, *builder.variants]
            config = ",".join(word for word in config.lower().split(",") if word.strip() in known)
            log.info("%s: --data-config is %s.", source, config or "not for this corpus")
        return builder(path, config, options.columns)
    if place.path is None:
        assert place.reference is not None
        return UserTables(hub_tables(place.reference, config), options.columns, labelled, strict)
    if place.kind == "card":
        parts = card_parts(place.path, config)
    else:
        _warn_if_published(place.path)
        parts = split_parts(place.path) if place.kind == "parts" else [(None, place.path)]
    return UserFiles(str(place.path), parts, options.columns, labelled, strict)
