"""`--push_to_hub` in the training scripts."""

import json
import shlex
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from support.cards import run_snippets, table_after
from support.fixtures import write_csv
from support.loopback_hub import TOKEN
from support.neural import few_learners, run_script
from support.tiny_models import tiny_bert

from nativelang import Identifier


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"), few_learners()["text"])


@pytest.fixture
def script(bert, tmp_path, capsys):
    def run(*flags, corpus="essays", out="trained", masked=False):
        data = write_csv(tmp_path / "data.csv", [row | {"corpus": corpus} for row in few_learners()])
        words = ["--data", data, "--model", bert, "--output_dir", tmp_path / out, "--max_steps", 1, *flags]
        code = run_script("train_mlm" if masked else "train_cls", words)
        return code, capsys.readouterr().err

    return run


def test_the_saved_folder_is_pushed_privately_and_the_token_is_stored_nowhere(
    script, hub, bert, tmp_path, monkeypatch
):
    base = hub.add(
        "model", "tester/base", False, {path.name: path.read_bytes() for path in Path(bert).iterdir()}
    )
    pinned = f"tester/base@{base.head}"
    base.commit({})
    monkeypatch.delenv("HF_TOKEN")
    assert script("--model", pinned, "--push_to_hub", "--hub_token", TOKEN)[0] == 0
    repository = hub.repositories["model", "tester/trained"]
    assert repository.private and {"handler.py", "config.json"} < set(repository.files)
    assert not any(name.endswith((".bin", ".pt", ".pth")) for name in repository.files)
    assert ModelCard(repository.files["README.md"].decode()).data.base_model == "tester/base"
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]


def test_a_lora_run_gives_its_settings_and_an_adapter_that_plain_peft_loads(script, hub, bert, tmp_path):
    hub.add("model", "tester/base", False, {path.name: path.read_bytes() for path in Path(bert).iterdir()})
    flags = ["--model", "tester/base", "--set", "lora_rank=2", "--max_steps", 3, "--push_to_hub"]
    assert script(*flags)[0] == 0
    card = ModelCard.load("tester/trained")
    settings = dict(table_after(card.text, "## Settings"))
    assert [settings[f"`{name}`"] for name in ("lora_rank", "learning_rate", "max_steps")] == [
        "2",
        "0.003",
        "3",
    ]

    adapted, ours = run_snippets(card.text)[2]["adapted"], Identifier.from_pretrained(tmp_path / "trained")
    tokens = torch.tensor([[2, 7, 8, 9, 3]])
    torch.testing.assert_close(adapted(input_ids=tokens).logits, ours.method.model(tokens).logits)
    assert any(weight.any() for name, weight in adapted.named_parameters() if "lora_B" in name)
    assert adapted.active_peft_config.base_model_name_or_path == "tester/base"
    ours.save_pretrained(tmp_path / "copy")
    assert (tmp_path / "copy/adapter/adapter_model.safetensors").is_file()


def test_what_would_stop_the_push_stops_the_script_before_training(script, hub, tmp_path, monkeypatch):
    flags = ["--push_to_hub", "--hub_model_id", "tester/l1"]
    assert "--confirm-rights" in script(*flags, corpus="toefl11")[1]
    assert "main branch" in script(*flags, "--hub_revision", "v2")[1]
    monkeypatch.delenv("HF_TOKEN")
    assert "no Hugging Face token" in script(*flags)[1]
    assert not list(tmp_path.glob("trained*")) and not hub.requests


def test_a_failed_push_keeps_the_model_and_names_the_command_to_repeat(script, cli, hub, tmp_path):
    hub.failing["commit"] = 500
    code, err = script("--push_to_hub", "--hub_model_id", "tester/l1", "--hub_private_repo", "false")
    assert code == 2 and Identifier.from_pretrained(tmp_path / "trained").labels
    hub.failing.clear()
    assert cli(*shlex.split(err.rpartition("run: nativelang ")[2])).code == 0
    assert not hub.repositories["model", "tester/l1"].private


def test_a_masked_lm_is_pushed_with_a_card_and_hands_its_terms_on(script, cli, hub, tmp_path):
    assert script("--push_to_hub", "--confirm-rights", corpus="lang8", out="lm", masked=True)[0] == 0
    card = ModelCard.load("tester/lm")
    assert (card.data.pipeline_tag, card.data.datasets) == ("fill-mask", ["lang8"])
    assert run_snippets(card.text)[0]["model"] == "tester/lm"
    record = json.loads(hub.repositories["model", "tester/lm"].files["masked_lm.json"])
    assert record["options"]["model"] == "local:checkpoint"
    assert script("--model", tmp_path / "lm")[0] == 0
    code, _, err = cli("push", tmp_path / "trained", "tester/l1")
    assert code == 2 and "Lang-8" in err
