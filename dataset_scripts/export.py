"""Exporting data as a folder that `datasets` loads by itself."""

import hashlib
import hmac
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel

from nativelang.core import InputError, column, log, track
from nativelang.core.display import render
from nativelang.core.documents import FIELDS, SYNTHETIC, batch_rows, document_features
from nativelang.core.labels import MODEL_LABELLED
from nativelang.core.options import describe_options
from nativelang.dataset_scripts.corpora.catalog import IMITATED, find_corpus, known_corpora
from nativelang.dataset_scripts.load import select_splits
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST, locate
from nativelang.dataset_scripts.options import DataOptions, PreparingOptions
from nativelang.dataset_scripts.prepare.pipeline import prepare
from nativelang.dataset_scripts.user_data import own_name
from nativelang.splits.protocols import PROTOCOLS, Protocol, find_protocol
from nativelang.storage.files import check_new_folder, new_file, new_folder, work_folder, write_json

SHARD_BYTES = 200_000_000  # before compression

# Their ids are the release's own, which name nobody and let others compare with published work.
_PUBLIC_IDS = ("fce", "merlin", "toefl11", "voice", "pelic")

# The options that an export records. The others tell of the exporter's files, or differ between configs.
_PREPARING = [name for name in describe_options(PreparingOptions) if name not in ("merge_labels", "num_proc")]
_RECORDED = ("data_config", "data_revision", *_PREPARING, "split", "data_seed")
_ALWAYS_RECORDED = ("cleaning", "data_seed")
_DEFAULT = "default"
_KEY_LENGTH = 16


@dataclass
class Config:
    """One way to split the data. `_write` fills in the fields that have defaults."""

    name: str
    protocol: Protocol | None
    fold: int
    labels: list[str] = field(default_factory=list)
    counts: dict[str, Counter] = field(default_factory=dict)  # split, then L1
    corpora: set[str] = field(default_factory=set)
    files: dict[str, list[str]] = field(default_factory=dict)  # by split
    digest: str = ""

    @property
    def has_unlabelled(self) -> bool:
        return any(None in counts for counts in self.counts.values())


def pseudonym(key: bytes, kind: str, name: str) -> str:
    """The same for the same key and name. Without the key, a guessed name cannot be checked."""
    return kind + hmac.digest(key, f"{kind}\0{name}".encode(), "sha256").hex()[:20]


def _pseudonymised(
    table: pa.Table, key: bytes, labels: list[str], renamed: Mapping[str, str]
) -> dict[str, Any]:
    """The columns to publish. `renamed` has the corpora that are named after the user's own files."""
    ids, corpora = table["id"].to_pylist(), table["corpus"].to_pylist()
    return {name: table[name] for name in FIELDS} | {
        # An id may be a student's number, or a path that holds a name.
        "id": [
            id if corpus in _PUBLIC_IDS else pseudonym(key, "d", id)
            for id, corpus in zip(ids, corpora, strict=True)
        ],
        "corpus": [renamed.get(name, name) for name in corpora],
        "author": [author and pseudonym(key, "a", author) for author in table["author"].to_pylist()],
        "label": [labels.index(label) if label else -1 for label in table["label"].to_pylist()],
    }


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
    corpus = found.name if len(sources) == 1 and (found := locate(sources[0]).corpus) else ""
    own = [name for name, protocol in PROTOCOLS.items() if protocol.corpus == corpus and not protocol.leak]
    if corpus == "toefl11":
        own.append("cross-prompt")
    return own if has_splits or corpus == IMITATED else [*own, "by-author"]  # no one tests on imitations


def _configs(name: str, options: DataOptions, all_folds: bool) -> Iterator[Config]:
    if name == _DEFAULT:
        yield Config(name, None, 0)
        return
    protocol = find_protocol(name)
    stem = name if name in PROTOCOLS else "saved-splits"
    for fold in range(protocol.folds) if all_folds else [options.protocol_fold if protocol.folds > 1 else 0]:
        yield Config(f"{stem}-{fold}" if fold else stem, protocol, fold)


def _write(folder: Path, config: Config, sources: Sequence[str], options: DataOptions, key: bytes) -> Config:
    """Write a config's splits under `folder`, and fill in the rest of `config`."""
    protocol = config.protocol.name if config.protocol else None
    options = replace(options, protocol=protocol, protocol_fold=config.fold)
    splits = select_splits(prepare(sources, options, labelled=False).splits(), options)
    config.counts = {split: Counter(column(documents, "label")) for split, documents in splits.items()}
    config.labels = sorted({label for counts in config.counts.values() for label in counts if label})
    if not config.labels:
        raise InputError(f"{', '.join(sources)} has no L1s. Name their column with --label-column.")
    names = {own_name(place.path) for place in map(locate, sources) if place.path}
    renamed = {own + end: pseudonym(key, "c", own)[:9] + end for own in names for end in ("", MODEL_LABELLED)}
    features, digest = document_features(), hashlib.sha256()
    features["label"] = ClassLabel(names=config.labels)
    (folder / "data" / config.name).mkdir(parents=True)
    for split, documents in splits.items():
        shard_rows = max(1, SHARD_BYTES * documents.data.num_rows // documents.data.nbytes)
        shards = documents.with_format("arrow").iter(shard_rows)
        for number, table in enumerate(track(shards, f"Writing {config.name} {split}")):
            name = f"data/{config.name}/{split}-{number:05}.parquet"
            public = pa.table(_pseudonymised(table, key, config.labels, renamed), features.arrow_schema)
            pq.write_table(
                public, folder / name, batch_rows(documents), compression="zstd", write_page_checksum=True
            )
            digest.update(name.encode() + (folder / name).read_bytes())
            config.files.setdefault(split, []).append(name)
            config.corpora.update(public["corpus"].to_pylist())
    config.digest = digest.hexdigest()[:32]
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


def _card(title: str, configs: list[Config], corpora: list[str], settings: dict[str, Any]) -> str:
    sources = {name: find_corpus(name) for name in corpora}
    licences = {corpus and corpus.licence_id for corpus in sources.values()}
    # A corpus that ships with the package brings its own description, which follows its title.
    readmes = [corpus.folder / "README.md" for corpus in known_corpora(corpora) if corpus.folder]
    return render(
        "dataset_scripts",
        "dataset.md.jinja",
        title=title,
        configs=configs,
        corpora=sources,
        synthetic=SYNTHETIC,
        licence=licences.pop() if len(licences) == 1 else "other",
        descriptions=[path.read_text(encoding="utf-8").partition("\n\n")[2] for path in readmes],
        settings=settings,
    )


def _describe(folder: Path, title: str, configs: list[Config], options: DataOptions) -> None:
    """Write the card and the manifest."""
    corpora = sorted(set().union(*(config.corpora for config in configs)))
    restricted = [corpus for corpus in known_corpora(corpora) if corpus.restricted]
    for corpus in restricted:
        log.warning("%s's terms restrict publishing this export (%s).", corpus.title, corpus.licence)
    given, usual = vars(options), vars(DataOptions())
    settings = {key: given[key] for key in _RECORDED if given[key] != usual[key] or key in _ALWAYS_RECORDED}
    (folder / "README.md").write_text(_card(title, configs, corpora, settings), encoding="utf-8")
    manifest = {
        "corpora": corpora,
        "restricted": bool(restricted),
        "options": settings,
        "configs": {config.name: config.digest for config in configs},
        "files": [file for config in configs for files in config.files.values() for file in files],
    }
    write_json(folder / EXPORT_MANIFEST, manifest, EXPORT_FORMAT)
