"""Reading a model by its Hub id, and telling an id from a mistyped path."""

import json
from pathlib import Path

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import validate_repo_id
from hypothesis import given
from hypothesis import strategies as st

from nativelang import Identifier, InputError
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import train
from nativelang.storage.hub import parse_reference

REPO = "tester/l1"


@given(*[st.text("aB1_-.", min_size=1, max_size=5)] * 2)
def test_whatever_passes_for_an_id_is_one_to_the_hubs_client(owner, name):
    if reference := parse_reference(f"{owner}/{name}@refs/pr/1"):
        validate_repo_id(reference.repo_id)
        assert reference == (f"{owner}/{name}", "refs/pr/1")


def test_a_revision_gives_the_model_as_it_was(
    cli, hub, ngram_model, new_learners, new_learners_csv, tmp_path
):
    cli("push", ngram_model, REPO)
    first = hub.repositories["model", REPO].head
    train(from_rows(synthetic_rows(writers=4, labels=["French", "German"])), Plan(), tmp_path / "second")
    cli("push", tmp_path / "second", REPO)
    assert Identifier.from_pretrained(REPO).labels == ["French", "German"]
    assert len(Identifier.from_pretrained(REPO, revision=first).labels) == 5
    predicted = cli("predict", f"{REPO}@{first}", "--text", new_learners[0]["text"])
    assert predicted.out == cli("predict", ngram_model, "--text", new_learners[0]["text"]).out != ""
    assert cli("evaluate", f"{REPO}@{first}", new_learners_csv, "--out", tmp_path / "results").code == 0
    assert len(json.loads((tmp_path / "results/metrics.json").read_text())["labels"]) == 5
    with pytest.raises(InputError, match="has no revision v9"):
        Identifier.from_pretrained(f"{REPO}@v9")
    with pytest.raises(InputError, match="Give only one"):
        Identifier.from_pretrained(f"{REPO}@v9", revision=first)


def test_a_downloaded_model_loads_without_the_hub(cli, hub, ngram_model, monkeypatch):
    cli("push", ngram_model, REPO)
    labels = Identifier.from_pretrained(REPO).labels
    hub.stop()
    for offline in (False, True):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
        assert Identifier.from_pretrained(REPO).labels == labels
        with pytest.raises(InputError, match=r"no model folder tester/other .* offline or out of reach"):
            Identifier.from_pretrained("tester/other")


@pytest.mark.parametrize(
    "path", ["ngarm", "runs/ngarm", "./a/b", "../a", "~/a", "/a/b", "a/b/c", Path("a/b")]
)
def test_a_mistyped_path_is_never_sent_to_the_hub(hub, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match="There is no model folder"):
        Identifier.from_pretrained(path)
    assert not hub.requests


def test_a_revision_means_the_hub_even_beside_a_folder_of_the_owners_name(
    cli, hub, ngram_model, tmp_path, monkeypatch
):
    cli("push", ngram_model, REPO)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tester").mkdir()
    with pytest.raises(InputError, match=f"write {REPO}@main"):
        Identifier.from_pretrained(REPO)
    assert Identifier.from_pretrained(f"{REPO}@main").labels
    with pytest.raises(InputError, match="not a Hub id"):
        Identifier.from_pretrained(ngram_model, revision="main")


def test_a_private_or_unknown_id_gets_one_line(cli, hub, ngram_model, monkeypatch):
    cli("push", ngram_model, REPO)
    monkeypatch.delenv("HF_TOKEN")
    for name in (REPO, "tester/none"):
        code, _, err = cli("predict", name, "--text", "Hello")
        assert code == 2 and len(err.splitlines()) == 1
        assert f"no model folder {name}" in err and "hf auth login" in err


def test_another_kind_of_model_is_not_downloaded(hub):
    hub.add("model", "tester/bert", files={"model.safetensors": b"large"})
    with pytest.raises(InputError, match="not a nativelang model"):
        Identifier.from_pretrained("tester/bert")
    assert not any("resolve" in request for request in hub.requests)
