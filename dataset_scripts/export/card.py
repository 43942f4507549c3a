"""The dataset card of an export. Its YAML is what makes `load_dataset` work without our code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from huggingface_hub import DatasetCardData

from nativelang.core.documents import FIELDS, SYNTHETIC
from nativelang.dataset_scripts.corpora.catalog import find_corpus, known_corpora
from nativelang.dataset_scripts.export.configs import Config

_NOT_ANONYMISED = "The texts are not anonymised, and a search engine may find a public post.\n"


def _plain(text: object) -> str:
    """Users' labels and names as text, not as Markdown or HTML."""
    return re.sub(r"[^\w ,.()=/-]|_", lambda match: f"&#{ord(match[0])};", str(text))


def _features(config: Config) -> list[dict[str, Any]]:
    classes = {"class_label": {"names": {str(number): label for number, label in enumerate(config.labels)}}}
    return [{"name": name, "dtype": classes if name == "label" else "string"} for name in FIELDS]


def _files(config: Config, split: str) -> list[str]:
    return [file for file in config.files if file.rpartition("/")[2].startswith(f"{split}-")]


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
                "data_files": [{"split": split, "path": _files(config, split)} for split in config.counts],
            }
            for config in configs
        ],
        dataset_info=[{"config_name": config.name, "features": _features(config)} for config in configs],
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
