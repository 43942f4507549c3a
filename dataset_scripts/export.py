"""Exporting data as a folder that `datasets` loads by itself."""

import dataclasses
import hashlib
import hmac
import re
import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel
from huggingface_hub import DatasetCardData

from nativelang.core.documents import FIELDS, SYNTHETIC, batch_rows, column, document_features
from nativelang.core.errors import InputError
from nativelang.core.progress import log, track
from nativelang.dataset_scripts.corpora.catalog import IMITATED, find_corpus, known_corpora
from nativelang.dataset_scripts.load import select_splits
from nativelang.dataset_scripts.locations import EXPORT_FORMAT, EXPORT_MANIFEST, locate
from nativelang.dataset_scripts.options import DataOptions
from nativelang.dataset_scripts.prepare.pipeline import prepare
from nativelang.dataset_scripts.user_data import own_name
from nativelang.splits.protocols import PROTOCOLS, Protocol, find_protocol
from nativelang.storage.files import check_new_folder, new_file, new_folder, work_folder, write_json

SHARD_BYTES = 200_000_000  # before compression

# Their ids are the release's own, which name nobody and let others compare with published work.
_PUBLIC_IDS = ("fce", "merlin", "toefl11", "voice", "pelic")

_NOT_ANONYMISED = "The texts are not anonymised, and a search engine may find a public post.\n"


@dataclass
class Config:
    name: str
    protocol: Protocol | None
    fold: int
    labels: list[str] = field(default_factory=list)
    counts: dict[str, Counter] = field(default_factory=dict)  # split, then L1
    corpora: set[str] = field(default_factory=set)
    files: dict[str, list[str]] = field(default_factory=dict)  # by split
    digest: str = ""


def pseudonym(key: bytes, kind: str, name: str) -> str:
    """The same for the same key and name. Without the key, a guessed name cannot be checked."""
    return kind + hmac.digest(key, f"{kind}\0{name}".encode(), "sha256").hex()[:20]


def _pseudonymised(
    table: pa.Table, key: bytes, labels: list[str], own_names: Collection[str]
) -> dict[str, Any]:
    """The columns to publish. `own_names` are the corpora that are named after the user's own files."""
    ids, corpora = table["id"].to_pylist(), table["corpus"].to_pylist()
    return {name: table[name] for name in FIELDS} | {
        # An id may be a student's number, or a path that holds a name.
        "id": [
            id if corpus in _PUBLIC_IDS else pseudonym(key, "d", id)
            for id, corpus in zip(ids, corpora, strict=True)
        ],
        "corpus": [pseudonym(key, "c", name)[:9] if name in own_names else name for name in corpora],
        "author": [author and pseudonym(key, "a", author) for author in table["author"].to_pylist()],
        "label": [labels.index(label) if label else -1 for label in table["label"].to_pylist()],
    }


def _plain(text: object) -> str:
    """Users' labels and names as text, not as Markdown or HTML."""
    return re.sub(r"[^\w ,.()=/-]|_", lambda match: f"&#{ord(match[0])};", str(text))


def _metadata(configs: Sequence[Config], corpora: Sequence[str]) -> DatasetCardData:
    licences = {corpus.licence_id if (corpus := find_corpus(name)) else None for name in corpora}
    synthetic = ["synthetic"] if SYNTHETIC.intersection(corpora) else []
    return DatasetCardData(
        license=licences.pop() if len(licences) == 1 else "other",
        task_categories=["text-classification"],
        tags=["native-language-identification", "nativelang", *synthetic],
        configs=[
            {
                "config_name": config.name,
                "default": config is configs[0],
                # `datasets` caches a folder by its name and card, so new content needs a new card.
                "description": f"Content digest {config.digest}",
                "data_files": [{"split": split, "path": files} for split, files in config.files.items()],
            }
            for config in configs
        ],
    )


def _config_section(config: Config) -> Iterator[str]:
    protocol = config.protocol
    yield f"\n### {config.name}\n"
    if protocol is None:
        yield "The data with its own splits." if len(config.counts) > 1 else "All the data, not split."
    else:
        fold = f" Fold or draw {config.fold} of 0 to {protocol.folds - 1}." if protocol.folds > 1 else ""
        yield f"Protocol: {protocol.summary}.{fold}"
        if protocol.leak:
            yield f"\n**This config leaks:** {protocol.leak}. Use it only to reproduce a published table."
    yield f"\n| L1 | {' | '.join(config.counts)} |\n|---|{'---:|' * len(config.counts)}"
    unlabelled = [None] if any(None in counts for counts in config.counts.values()) else []
    for label in [*config.labels, *unlabelled]:
        cells = " | ".join(f"{counts[label]:,}" for counts in config.counts.values())
        yield f"| {_plain(label or 'none (-1)')} | {cells} |"


def _terms(name: str) -> str:
    if corpus := find_corpus(name):
        warning = " **Its terms restrict publishing this export.**" if corpus.restricted else ""
        return f"- {corpus.title}: {corpus.credit}. Licence: {corpus.licence}.{warning}"
    return f"- {_plain(name)}: the exporter's own data. No licence is recorded."


def _description(corpora: Sequence[str]) -> Iterator[str]:
    """A corpus that ships with the package brings its own, which follows its title."""
    for corpus in known_corpora(corpora):
        if corpus.folder:
            yield (corpus.folder / "README.md").read_text(encoding="utf-8").partition("\n\n")[2]


def dataset_card(
    title: str, configs: Sequence[Config], corpora: Sequence[str], settings: Mapping[str, Any]
) -> str:
    shown = (
        f"{name} = {','.join(value) if isinstance(value, tuple) else value}"
        for name, value in settings.items()
    )
    return "\n".join(
        [
            f"---\n{_metadata(configs, corpora).to_yaml()}\n---\n",
            f"# {_plain(title)}\n",
            "Texts labelled by first language (L1). Exported by nativelang.\n",
            *_description(corpora),
            "```python\nfrom datasets import load_dataset\n",
            f'data = load_dataset("REPO_ID_OR_FOLDER", "{configs[0].name}")  # or with streaming=True\n```\n',
            "## Fields\n",
            "`id`, `text`, `label` (the L1, a `ClassLabel`), `author`, `corpus`, and where known `prompt`,",
            "`proficiency` and `domain`. Keep each author on one side of any split that you make.\n",
            "Authors are keyed pseudonyms, the same in every config.",
            "" if SYNTHETIC.issuperset(corpora) else _NOT_ANONYMISED,
            "## Sources and terms\n",
            *map(_terms, corpora),
            "\n## Preparation\n",
            *(f"- {_plain(line.replace('_', '-'))}" for line in shown),
            "\n## Configs",
            *(line for config in configs for line in _config_section(config)),
            "",
        ]
    )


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
    """Write a config's splits under `folder`, and fill in the rest of `config`."""
    options = replace(
        options, protocol=config.protocol.name if config.protocol else None, protocol_fold=config.fold
    )
    splits = select_splits(prepare(sources, options, labelled=False).splits(), options)
    config.counts = {split: Counter(column(documents, "label")) for split, documents in splits.items()}
    config.labels = sorted({label for counts in config.counts.values() for label in counts if label})
    if not config.labels:
        raise InputError(f"{', '.join(sources)} has no L1s. Name their column with --label-column.")
    own_names = {own_name(place.path) for place in map(locate, sources) if place.path}
    features, digest = document_features(), hashlib.sha256()
    features["label"] = ClassLabel(names=config.labels)
    (folder / "data" / config.name).mkdir(parents=True)
    for split, documents in splits.items():
        shard_rows = max(1, SHARD_BYTES * documents.data.num_rows // documents.data.nbytes)
        shards = documents.with_format("arrow").iter(shard_rows)
        for number, table in enumerate(track(shards, f"Writing {config.name} {split}")):
            name = f"data/{config.name}/{split}-{number:05}.parquet"
            public = pa.table(_pseudonymised(table, key, config.labels, own_names), features.arrow_schema)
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
        "files": [file for config in configs for files in config.files.values() for file in files],
    }
    write_json(folder / EXPORT_MANIFEST, manifest, EXPORT_FORMAT)
