"""Fixtures that tests of several packages share."""

import csv
import logging
from typing import NamedTuple

import pytest
from support.corpora import write_imitated

from nativelang.cli.main import main
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.corpora.catalog import CORPORA, IMITATED
from nativelang.dataset_scripts.synthetic import synthetic_rows


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def notes(caplog):
    """What was said on standard error, as `notes.text`."""
    caplog.set_level(logging.INFO, "nativelang")
    return caplog


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def few_imitations(tmp_path_factory, monkeypatch):
    """Makes `imitated:` a small folder of French, German and Spanish, which is quick to learn."""
    folder = write_imitated(tmp_path_factory.mktemp("imitated"))
    monkeypatch.setitem(vars(CORPORA[IMITATED]), "folder", folder)
    return folder


@pytest.fixture(scope="session")
def learners():
    """Synthetic documents: five L1s, twelve writers each, three texts a writer."""
    return from_rows(synthetic_rows(writers=12))


@pytest.fixture(scope="session")
def new_learners():
    """The same L1s by other writers."""
    return from_rows(synthetic_rows(writers=8, texts=2, seed=1))


@pytest.fixture(scope="session")
def learners_csv(learners, tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "learners.csv", learners.to_list())


@pytest.fixture(scope="session")
def new_learners_csv(new_learners, tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "new.csv", new_learners.to_list())


@pytest.fixture(scope="session")
def ngram_model(learners, tmp_path_factory):
    """The folder of a default model trained on `learners`. Copy it before changing it."""
    from nativelang.fitting.plan import Plan
    from nativelang.fitting.train import train

    out = tmp_path_factory.mktemp("models") / "ngram"
    train(learners, Plan(), out)
    return out
