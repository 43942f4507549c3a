"""Methods that other packages add."""

import json
import shutil
import sys

import pytest

import nativelang
from nativelang import Identifier, InputError
from nativelang.methods import registry

PLUGIN = """
import json
from dataclasses import dataclass

import numpy as np

from nativelang.methods import Method, MethodOptions, PieceScores, option


@dataclass(frozen=True)
class Options(MethodOptions):
    mark: str = option(",", "the mark to count")


class Marks(Method):
    options_class = Options

    def rates(self, texts):
        return np.array([text.count(self.options.mark) / (len(text) + 1) for text in texts])

    def fit(self, train, validation, target):
        rates, truth = self.rates(train["text"]), self.label_numbers(train)
        self.means = [rates[truth == number].mean() for number in range(len(self.labels))]

    def score(self, texts):
        return PieceScores.whole(-abs(self.rates(texts)[:, None] - self.means), np.ones(len(texts)))

    def save(self, folder):
        (folder / "means.json").write_text(json.dumps(self.means))

    def load(self, folder):
        self.means = json.loads((folder / "means.json").read_text())
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """An installed package, as pip leaves one."""
    info = tmp_path / "site/marks-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: marks\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[nativelang.methods]\nmarks = marks:Marks\nngram = marks:Marks\n")
    (info.parent / "marks.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    registry._installed.cache_clear()
    yield
    registry._installed.cache_clear()
    sys.modules.pop("marks", None)


@pytest.mark.parametrize(
    ("method", "options"), [("marks", {"mark": "!"}), ("stack", {"members": "ridge,marks mark=!"})]
)
def test_a_registered_method_trains_saves_and_loads_alone_or_in_a_stack(
    method, options, plugin, learners, tmp_path
):
    model = nativelang.train(learners, method, options=options, out=tmp_path / "model")
    assert len(list((tmp_path / "model").rglob("means.json"))) == 1
    assert Identifier.from_pretrained(tmp_path / "model").predict(learners) == model.predict(learners)


def test_a_package_cannot_take_the_name_of_one_of_ours(plugin):
    assert registry.method_class("ngram").__name__ == "Ngram"


def test_a_class_that_has_no_name_to_be_found_by_is_measured_and_not_saved(plugin, learners, tmp_path):
    marks = registry.method_class("marks")
    assert nativelang.cross_validate(learners, marks, folds=2).metrics["n"] == len(learners)
    with pytest.raises(InputError, match="give module:name"):
        nativelang.train(learners, marks, out=tmp_path / "model")


@pytest.mark.parametrize(
    "named", [{"method": "marks:Marks"}, {"method": "stack", "options": {"members": ["marks:Marks"]}}]
)
def test_a_saved_model_cannot_name_a_module_to_import(named, plugin, ngram_model, tmp_path):
    manifest = shutil.copytree(ngram_model, tmp_path / "model") / "nativelang.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | named | {"checksums": {}}))
    with pytest.raises(InputError, match="--allow-code marks"):
        Identifier.from_pretrained(manifest.parent)
    assert "marks" not in sys.modules
