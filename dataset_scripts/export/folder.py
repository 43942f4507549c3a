"""Exporting data as a folder that `datasets` loads by itself."""

import dataclasses
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nativelang.core.display.progress import log
from nativelang.core.errors import InputError
from nativelang.core.storage.files import check_new_folder, new_file, new_folder, work_folder, write_json
from nativelang.dataset_scripts.corpora.catalog import IMITATED, known_corpora
from nativelang.dataset_scripts.export.card import dataset_card
from nativelang.dataset_scripts.export.configs import Config, write_config
from nativelang.dataset_scripts.load import select_splits
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.pipeline import prepare
from nativelang.dataset_scripts.protocols.named import PROTOCOLS, find_protocol
from nativelang.dataset_scripts.user_data import own_name

_DEFAULT = "default"
_KEY_LENGTH = 16
# These say where things are on the exporter's machine, or differ from config to config.
_UNRECORDED = (
    "num_proc",
    "accept_licence",
    "protocol",
    "protocol_fold",
    "save_splits",
    "merge_labels",
    "sheet",
    "header_row",
    "encoding",
)


def _key(path: Path) -> bytes:
    if not path.exists():
        with new_file(path, mode=0o600) as partial:
            partial.touch(mode=0o600)
            partial.write_text(secrets.token_hex(32) + "\n")
        log.info("Made the pseudonyms' key, %s. Keep it private, and keep it for later exports.", path)
    key = path.read_bytes().strip()
    if len(key) < _KEY_LENGTH:
        raise InputError(
            f"The key in {path} is too short. Give {_KEY_LENGTH} characters or more, or a new file name."
        )
    return key


def _usual_protocols(sources: Sequence[str], has_splits: bool) -> list[str]:
    corpus = locate(sources[0]).corpus if len(sources) == 1 else None
    own = [
        name for name, known in PROTOCOLS.items() if corpus and known.corpus == corpus.name and not known.leak
    ]
    if corpus and corpus.name == "toefl11":
        own.append("cross-prompt")
    never_tested_on = corpus and corpus.name == IMITATED
    return own if has_splits or never_tested_on else [*own, "by-author"]


def _configs(name: str, options: DataOptions, all_folds: bool) -> Iterator[Config]:
    if name == _DEFAULT:
        yield Config(name, None, 0)
        return
    protocol = find_protocol(name)
    stem = name if name in PROTOCOLS else "saved-splits"
    for fold in range(protocol.folds) if all_folds else [options.protocol_fold if protocol.folds > 1 else 0]:
        yield Config(f"{stem}-{fold}" if fold else stem, protocol, fold)


def _write(folder: Path, config: Config, sources: Sequence[str], options: DataOptions, key: bytes) -> Config:
    name = config.protocol.name if config.protocol else None
    options = replace(options, protocol=name, protocol_fold=config.fold)
    splits = select_splits(prepare(sources, options, labelled=False).splits(), options)
    paths = [place.path for place in map(locate, sources) if place.path]
    write_config(folder, config, splits, key, {*map(own_name, paths)})
    if not config.labels:
        raise InputError(f"{', '.join(sources)} has no L1s. Name their column with --label-column.")
    return config


def export(
    sources: Sequence[str],
    options: DataOptions,
    out: Path,
    *,
    configs: Sequence[str] = (),
    all_folds: bool = False,
    key_file: Path | None = None,
    overwrite: bool = False,
) -> list[Config]:
    """Write a config for each protocol named, or else the data as it is and the protocols that suit it."""
    check_new_folder(out, overwrite, EXPORT_MANIFEST)
    named = list(dict.fromkeys([*configs, *([options.protocol] if options.protocol else [])]))
    planned = [config for name in named or [_DEFAULT] for config in _configs(name, options, all_folds)]
    if options.save_splits:
        raise InputError("An export holds its splits already. Leave --save-splits out.")
    if key_file and key_file.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{key_file} would be published with {out}. Keep the key outside that folder.")
    for source in sources:
        locate(source, options.data_revision)  # a mistyped path must not leave a key behind
    key = _key(key_file or work_folder(out) / "pseudonym.key")
    with new_folder(out, overwrite, EXPORT_MANIFEST) as folder:
        written = [_write(folder, config, sources, options, key) for config in planned]
        for name in [] if named else _usual_protocols(sources, has_splits=len(written[0].counts) > 1):
            try:
                for config in _configs(name, options, all_folds):
                    written.append(_write(folder, config, sources, options, key))
            except InputError as error:
                log.warning("Left out the config %s: %s", name, error)
        _describe(folder, out.resolve().name, written, options)
    return written


def _describe(folder: Path, title: str, configs: list[Config], options: DataOptions) -> None:
    corpora = sorted(set().union(*(config.corpora for config in configs)))
    restricted = [corpus for corpus in known_corpora(corpora) if corpus.restricted]
    for corpus in restricted:
        log.warning("%s's terms restrict publishing this export (%s).", corpus.title, corpus.licence)
    settings = {
        field.name: value
        for field in dataclasses.fields(options)
        if (value := getattr(options, field.name)) != field.default or field.name in ("cleaning", "data_seed")
        if field.name not in _UNRECORDED and not field.name.endswith("_column")
    }
    (folder / "README.md").write_text(dataset_card(title, configs, corpora, settings), encoding="utf-8")
    manifest = {
        "corpora": corpora,
        "restricted": bool(restricted),
        "options": settings,
        "configs": {config.name: config.digest for config in configs},
        "files": [file for config in configs for file in config.files],
    }
    write_json(folder / EXPORT_MANIFEST, manifest, EXPORT_FORMAT)
