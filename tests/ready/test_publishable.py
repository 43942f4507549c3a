"""What recipes/ready/publishable.py builds, on a loopback Hub.

The tests build it from tiny data, unless NATIVELANG_PUBLISHABLE names the folder of a real build.
"""

import os
import runpy
from pathlib import Path

import pytest
from datasets import load_dataset
from huggingface_hub import ModelCard
from support import corpora
from support.cards import run_snippets
from transformers import pipeline

from nativelang.ready.build import RECIPES
from nativelang.ready.catalog import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::nativelang.core.errors.ModelCaution")


@pytest.fixture
def built(request, tmp_path):
    if folder := os.environ.get("NATIVELANG_PUBLISHABLE"):
        return Path(folder)
    (request.getfixturevalue("few_imitations") / "README.md").write_text("# Imitations\n\nSynthetic.")
    recipe = runpy.run_path(str(RECIPES / "publishable.py"))
    recipe["STUDENT"].update(model=request.getfixturevalue("bert"), epochs=1)
    recipe["FCE_14"].update(min_authors=1)
    data = f"fce:{corpora.write_fce(tmp_path / 'fce')}", f"europarl:{corpora.write_europarl(tmp_path / 'ep')}"
    recipe["main"]([*data, "--out", str(tmp_path / "out")])
    return tmp_path / "out"


def test_all_of_it_is_pushed_with_no_rights_to_confirm_and_works_as_its_cards_say(built, hub, cli):
    for name in ("imitated", "learner", "learner-tiny"):
        outcome = cli("push", built / name, f"tester/{name}", "--public")
        assert outcome.code == 0 and "restricted" not in outcome.err

    labels = load_dataset("tester/imitated", split="train").features["label"].names
    for name in ("learner", "learner-tiny"):
        card = ModelCard.load(f"tester/{name}")
        assert MODELS["learner"].caution in card.text
        assert sorted(run_snippets(card.text)[0]["answer"].probabilities) == labels

    classify = pipeline(card.data.pipeline_tag, "tester/learner-tiny")
    for example in card.data["widget"]:
        assert classify(example["text"], truncation=True)[0]["label"] == example["output"][0]["label"]
