"""`nativelang push`: what leaves, where it goes, and what a failure says."""

import json
import shutil
import sys

import pytest
from huggingface_hub import ModelCard, constants

import nativelang
from nativelang.core.documents import from_rows
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import train
from nativelang.model_cards.hosting import WHEEL

REPO = "tester/l1"


@pytest.fixture
def model(ngram_model, tmp_path):
    return shutil.copytree(ngram_model, tmp_path / "model")


def small_model(out, corpus="essays", target=None, **options):
    rows = [
        row | {"corpus": corpus} for row in synthetic_rows(writers=4, texts=1, labels=["French", "German"])
    ]
    target = target and from_rows(row | {"corpus": target} for row in synthetic_rows(writers=2, seed=5))
    train(from_rows(rows), Plan(options=options), out, target)
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refused(outcome, *phrases):
    last = outcome.err.splitlines()[-1]
    assert outcome.code == 2 and last.startswith("nativelang: error: "), outcome
    assert all(phrase in last for phrase in phrases), last


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the Hub client's, which only pytest shows
def test_a_repository_is_private_until_public_is_asked_for(cli, hub, model):
    outcome = cli("push", model, REPO)
    repository = hub.repositories["model", REPO]
    assert (outcome.code, outcome.err) == (0, "") and repository.private
    assert f"{REPO}@{repository.head}" in outcome.out
    assert cli("push", model, REPO, "--public").code == 0 and not repository.private
    assert cli("push", model, "tester/open", "--public").code == 0
    assert not hub.repositories["model", "tester/open"].private


@pytest.mark.parametrize(
    ("card", "phrase"),
    [("Für Sie".encode("cp1252"), "not in UTF-8"), (b"---\nmodel-index: mine\n---\n", "not valid")],
)
def test_a_card_that_an_edit_broke_is_named(cli, hub, model, card, phrase):
    (model / "README.md").write_bytes(card)
    refused(cli("push", model, REPO), "README.md", phrase)
    assert not hub.requests


def test_a_public_repository_gets_nothing_without_public(cli, hub, model):
    repository = hub.add("model", REPO, private=False)
    refused(cli("push", model, REPO), "is public", "--public")
    assert len(repository.revisions) == 1 and not hub.large


def test_a_name_alone_goes_to_the_account_of_the_token(cli, hub, model):
    assert cli("push", model, "l1").code == 0
    assert f'model = "{REPO}"' in hub.repositories["model", REPO].files["README.md"].decode()


def test_a_dry_run_lists_exactly_what_a_push_sends_and_needs_no_token(cli, hub, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("HF_TOKEN")
        listed = cli("push", model, REPO, "--dry-run")
    assert listed.code == 0 and "private model" in listed.out and not hub.requests
    sizes = {line.split()[1]: int(line.split()[0].replace(",", "")) for line in listed.out.splitlines()[1:-1]}
    cli("push", model, REPO)
    sent = {name: len(file) for name, file in hub.repositories["model", REPO].files.items() if name[0] != "."}
    assert sizes == sent
    assert {"README.md", "nativelang.json", "model.safetensors", "handler.py", WHEEL} < set(sent)


def test_other_files_in_the_folder_stay_behind(cli, hub, model):
    (model / "essays.csv").write_text("text\nprivate\n")
    before = contents(model)
    assert "essays.csv" in cli("push", model, REPO).err
    assert "essays.csv" not in hub.repositories["model", REPO].files
    assert contents(model) == before


def test_the_card_has_a_licence_only_when_one_is_given_and_keeps_its_edits(cli, hub, model):
    with (model / "README.md").open("a") as card:
        card.write("\nA note by the owner.\n")
    for flags, licence in [([], None), (["--license", "cc-by-4.0"], "cc-by-4.0")]:
        cli("push", model, REPO, *flags)
        card = ModelCard.load(REPO)
        assert card.data.license == licence and card.data.model_name == "l1"
        assert card.text.endswith("A note by the owner.\n")
    refused(cli("push", model, REPO, "--license", "Public domain"), "licence ids")
    refused(cli("push", model, REPO, "--license", "made-up"), "cannot be made-up")


def test_a_second_push_removes_its_outdated_files_and_keeps_the_owners(cli, hub, model):
    earlier = {"nativelang.json": json.dumps({"files": {"config.json": 2}}).encode(), "config.json": b"{}"}
    others = {"nativelang-0.0.1-py3-none-any.whl": b"old", "paper.pdf": b"%PDF"}
    repository = hub.add("model", REPO, files=earlier | others)
    assert cli("push", model, REPO).code == 0
    assert set(earlier | others) - set(repository.files) == {
        "config.json",
        "nativelang-0.0.1-py3-none-any.whl",
    }


def test_a_repository_with_other_work_needs_overwrite(cli, hub, model):
    repository = hub.add("model", REPO, files={"model.safetensors": b"theirs"})
    refused(cli("push", model, REPO), "other work", "--overwrite")
    assert repository.files["model.safetensors"] == b"theirs"
    assert cli("push", model, REPO, "--overwrite").code == 0


def test_a_missing_or_wrong_token_says_how_to_log_in(cli, hub, model, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    refused(cli("push", model, REPO), "no Hugging Face token", "hf auth login")
    assert not hub.requests
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    outcome = cli("push", model, REPO)
    refused(outcome, "401", "hf auth login")
    assert "hf_expired" not in outcome.err


def test_someone_elses_name_is_refused(cli, hub, model):
    refused(cli("push", model, "stranger/l1"), "403", "owner's name")


@pytest.mark.parametrize(("step", "status"), [("create", 500), ("store", 413), ("commit", 500)])
def test_a_failed_upload_loses_nothing_and_can_be_repeated(cli, hub, model, step, status):
    before = contents(model)
    hub.failing[step] = status
    refused(cli("push", model, REPO), str(status), "Nothing on this machine was changed")
    assert contents(model) == before
    assert all(len(repository.revisions) == 1 for repository in hub.repositories.values())
    hub.failing.clear()
    assert cli("push", model, REPO).code == 0


def test_a_space_that_must_be_paid_for_is_not_worth_another_try(cli, hub, model):
    hub.failing["create"] = 402
    refused(outcome := cli("push", model, REPO, "--space"), "402", "paid plan")
    assert "again" not in outcome.err


def test_a_hub_that_is_down_or_switched_off_is_named_as_the_cause(cli, hub, model, monkeypatch):
    hub.stop()
    refused(cli("push", model, REPO), "out of reach")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    refused(cli("push", model, REPO), "HF_HUB_OFFLINE")


@pytest.mark.parametrize("data", [{"corpus": "fce"}, {"target": "fce"}])
def test_a_model_of_a_restricted_corpus_needs_confirmation(cli, hub, tmp_path, data):
    model = small_model(tmp_path / "model", **data)
    assert "no redistribution" in (model / "README.md").read_text()
    for flags in ([], ["--space"]):
        refused(cli("push", model, REPO, *flags), "FCE", "no redistribution", "--confirm-rights")
    dry = cli("push", model, REPO, "--dry-run")
    assert dry.code == 0 and "no redistribution" in dry.err and not hub.requests
    confirmed = cli("push", model, REPO, "--confirm-rights")
    assert confirmed.code == 0 and "no redistribution" in confirmed.err


@pytest.mark.parametrize(("typed", "code"), [("yes\n", 0), ("\n", 2), ("", 2)])
def test_a_person_at_a_terminal_confirms_by_typing_yes(cli, hub, tmp_path, monkeypatch, typed, code):
    class Terminal:
        isatty, readline = staticmethod(lambda: True), staticmethod(lambda: typed)

    model = small_model(tmp_path / "model", corpus="someone/TOEFL11")
    monkeypatch.setattr(sys, "stdin", Terminal)
    assert cli("push", model, REPO).code == code
    assert bool(hub.requests) == (code == 0)


@pytest.mark.parametrize("flags", [[], ["--space"], ["--dry-run"], ["--confirm-rights"]])
def test_a_model_with_rare_ngrams_is_refused_with_the_reason(cli, hub, tmp_path, flags):
    model = small_model(tmp_path / "model", min_writers=2)
    refused(cli("push", model, REPO, *flags), "min_writers=2", "one writer's sentences")
    assert not hub.requests


@pytest.mark.parametrize("repo_id", ["a/b/c", "tester/has space", "tester/l1@v2", "tester/", ""])
def test_a_bad_id_is_refused_before_any_request(cli, hub, model, repo_id):
    assert cli("push", model, repo_id).code == 2 and not hub.requests


def test_only_whole_models_and_datasets_are_pushed(cli, hub, model, ngram_model, tmp_path):
    refused(cli("push", tmp_path / "nowhere", REPO), "no folder")
    refused(cli("push", f"{ngram_model}.work", REPO), "not a model or a dataset")
    (model / "README.md").write_text("---\ntags: [\n---\n")
    refused(cli("push", model, REPO), "README.md", "not valid")
    (model / "model.safetensors").write_bytes(b"cut short")
    refused(cli("push", model, REPO), "damaged")
    assert not hub.requests


def test_push_to_hub_sends_what_the_command_sends_and_gives_an_id_that_loads(cli, hub, tmp_path):
    rows = synthetic_rows(writers=4, texts=1, labels=["French", "German"])
    trained = nativelang.train(rows, out=tmp_path / "model")
    pushed = trained.push_to_hub("l1", license="apache-2.0")
    repository = hub.repositories["model", REPO]
    assert pushed == f"{REPO}@{repository.head}" and repository.private
    assert nativelang.Identifier.from_pretrained(pushed).predict(rows) == trained.predict(rows)
    sent = dict(repository.files)
    assert cli("push", tmp_path / "model", REPO, "--license", "apache-2.0").code == 0
    assert repository.files.keys() == sent.keys() and repository.files["README.md"] == sent["README.md"]


def test_push_to_hub_asks_for_the_rights_to_a_restricted_corpus(hub, tmp_path):
    restricted = nativelang.Identifier.from_pretrained(small_model(tmp_path / "model", "fce"))
    with pytest.raises(nativelang.InputError, match="restricted licence"):
        restricted.push_to_hub(REPO)
    assert not hub.repositories
    restricted.push_to_hub(REPO, public=True, confirm_rights=True)
    assert not hub.repositories["model", REPO].private
