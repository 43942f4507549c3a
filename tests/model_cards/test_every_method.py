"""Every registered method: saved with a card and no corpus text, pushed, loaded again, and hosted."""

import shutil

import numpy as np
import pytest
from huggingface_hub import ModelCard
from support.cards import run_snippets
from support.fixtures import write_csv
from support.neural import LABELS
from support.small_install import requirements
from support.tiny_models import tiny_bert, tiny_gpt2

from nativelang import Identifier
from nativelang.core.documents import from_rows
from nativelang.core.options import describe_options
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.plan import Plan
from nativelang.fitting.train import train
from nativelang.methods.registry import METHODS, method_class
from nativelang.model_cards.card import STOCK_METHODS
from nativelang.serving.hub_handler import answer_request
from nativelang.stacking.features.hashing import ngram_keys

pytestmark = pytest.mark.usefixtures("chat")

REPO = "tester/l1"
# Its nonsense words are in no other text. One writer repeats it in each of theirs.
SECRETS = ("Zqxjqxz", "zjjqxqz", "zxqjxjz")
PLANTED = "{} told {} about {}.".format(*SECRETS)
ROWS = synthetic_rows(writers=5, texts=3, sentences=3, labels=LABELS)
NEW_TEXTS = [row["text"] for row in synthetic_rows(writers=1, texts=1, sentences=3, labels=LABELS, seed=9)]

_QUICK = {
    "epochs": 1,
    "batch_size": 32,
    "max_tokens": 48,
    "directions": 4,
    "hidden": 8,
    "lora_rank": 2,
    "cache_gb": 0,
    "name": "mock",
    "orders": 1,
}


def has_option(method, name):
    return name in describe_options(method_class(method).options_class)


# `best` also has probes, whose language models read every word.
NGRAM_METHODS = [method for method in METHODS if has_option(method, "min_writers") and method != "best"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Gives a method's folder and its model as it was in memory, training it the first time."""
    root, texts, models = tmp_path_factory.mktemp("methods"), [row["text"] for row in ROWS], {}
    checkpoints = {"bert": tiny_bert(root / "bert", texts), "gpt2": tiny_gpt2(root / "gpt2", texts, layers=1)}
    writer = ROWS[0]["author"]
    rows = [row | {"text": f"{row['text']} {PLANTED}"} if row["author"] == writer else row for row in ROWS]

    def get(method):
        if method not in models:
            defaults = describe_options(method_class(method).options_class)
            options = {name: value for name, value in _QUICK.items() if name in defaults}
            kinds = [
                kind
                for kind in checkpoints
                if "model" in defaults and kind in defaults["model"].typed_default
            ]
            kinds = ["bert"] if method == "distilled" else kinds
            options |= {"model": checkpoints[kinds[0]]} if kinds else {}
            if method == "best":
                options["members"] = ["ngram", f"probes model={checkpoints['gpt2']} directions=4 cache_gb=0"]
            models[method] = train(from_rows(rows), Plan(method, options), root / method)
        return root / method, models[method]

    return get


def probabilities(predictions):
    return [list(prediction.probabilities.values()) for prediction in predictions]


@pytest.mark.parametrize("method", METHODS)
def test_a_pushed_model_answers_as_before_by_id_by_its_cards_snippets_and_by_its_handler(
    method, trained, hub, cli, tmp_path
):
    folder, original = trained(method)
    expected = original.predict(NEW_TEXTS)
    assert cli("push", folder, REPO).code == 0
    loaded = Identifier.from_pretrained(REPO).predict(NEW_TEXTS)
    np.testing.assert_allclose(probabilities(loaded), probabilities(expected), atol=1e-4)

    card = ModelCard.load(REPO)
    assert card.data.pipeline_tag == ("text-classification" if method in STOCK_METHODS else None)
    assert card.data.eval_results
    assert str(folder.parent) not in str(card)
    snippet = run_snippets(card.text)[0]
    assert snippet["model"] == REPO
    assert snippet["answer"].probabilities == pytest.approx(
        original.predict(snippet["text"])[0].probabilities, abs=1e-4
    )

    hosted = hub.repositories["model", REPO].unpack(tmp_path / "repository")
    # The host's own server must survive this list.
    assert bool(requirements(hosted / "requirements.txt")) == (method in ("ngram", "ridge"))
    if method not in ("ngram", "ridge"):
        assert any(line.startswith("torch") for line in requirements(hosted / "handler-requirements.txt"))
    rows = answer_request(Identifier.from_pretrained(hosted), {"inputs": [*NEW_TEXTS, ""]})
    assert [row["label"] for row in rows] == [*(prediction.label for prediction in expected), None]


@pytest.mark.parametrize("method", STOCK_METHODS)
def test_plain_pipeline_loads_a_pushed_classifier_and_gives_the_widgets_outputs(method, trained, hub, cli):
    from transformers import pipeline

    folder, original = trained(method)
    cli("push", folder, REPO)
    assert "adapter_config.json" not in hub.repositories["model", REPO].files
    classify, card = pipeline("text-classification", model=REPO, top_k=None), ModelCard.load(REPO)
    assert card.data.library_name == "transformers" and len(card.data["widget"]) == 3
    for example in card.data["widget"]:
        [answer] = classify([example["text"]], truncation=True)
        assert example["output"] == [row | {"score": pytest.approx(row["score"], abs=1e-5)} for row in answer]
    short = "I think that the museum is very good, and it depends of the park."
    assert classify([short])[0][0]["label"] == original.predict(short, min_confidence=0)[0].label


@pytest.mark.parametrize("method", METHODS)
def test_no_text_no_writer_and_no_local_path_is_in_the_saved_folder(method, trained):
    files = [path for path in trained(method)[0].rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {".json", ".md", ".safetensors", ".txt"}
    private = {*SECRETS, *(row["author"] for row in ROWS), *(row["text"][:40] for row in ROWS)}
    private.add(str(trained(method)[0].parent))  # the checkpoints lie there too
    for path in files:
        content = path.read_bytes().lower()
        for encoding in ("utf-8", "utf-16-le", "utf-32-le"):
            assert not [text for text in private if text.lower().encode(encoding) in content], path


@pytest.mark.parametrize("method", NGRAM_METHODS)
def test_one_writers_sentence_carries_no_weight(method, trained):
    """Other nonsense of the same shape must score the same, though that writer used this thrice."""
    identifier = Identifier.from_pretrained(trained(method)[0])
    decoy = "{} told {} about {}.".format(*(word.translate(str.maketrans("qxj", "xjq")) for word in SECRETS))
    assert decoy != PLANTED
    scores = identifier.method.score([f"{NEW_TEXTS[0]} {sentence}" for sentence in (PLANTED, decoy)]).scores
    np.testing.assert_allclose(scores[0], scores[1], atol=1e-6)


@pytest.mark.parametrize(("min_writers", "leaks"), [(3, False), (1, True)])
def test_without_authors_the_limit_counts_texts(min_writers, leaks, tmp_path):
    rows = [row | {"author": None} for row in ROWS]
    rows[:2] = [row | {"text": f"{row['text']} {PLANTED}"} for row in rows[:2]]
    train(from_rows(rows), Plan(options={"min_writers": min_writers}), tmp_path / "model")
    vocabulary = Identifier.from_pretrained(tmp_path / "model").method.model.vocabulary
    planted, decoy = (ngram_keys(word, vocabulary.features.blocks) for word in (SECRETS[0], "Abcdefg"))
    assert np.isin(np.setdiff1d(planted, decoy), vocabulary.keys).any() == leaks


@pytest.mark.parametrize("flags", [(), ("--public",), ("--space",)])
def test_a_model_of_unknown_writers_is_pushed_once_they_are_named(flags, hub, cli, tmp_path):
    data = write_csv(
        tmp_path / "in.csv", [{key: row[key] for key in ("id", "text", "label")} for row in ROWS]
    )
    cli("train", data, "--out", tmp_path / "unknown")
    code, _, err = cli("push", tmp_path / "unknown", REPO, *flags)
    assert code == 2 and "--author-column" in err and not hub.requests
    cli("train", data, "--author-column", "id", "--out", tmp_path / "named")
    assert cli("push", tmp_path / "named", REPO, "--dry-run", *flags).code == 0


def test_a_stack_with_one_member_of_rare_ngrams_is_not_pushed(hub, cli, tmp_path):
    train(from_rows(ROWS), Plan("stack", {"members": "ngram,ridge min_writers=1"}), tmp_path / "stack")
    code, _, err = cli("push", tmp_path / "stack", REPO)
    assert code == 2 and "1-ridge keeps n-grams" in err and not hub.requests


def test_a_stack_keeps_no_path_of_its_members_checkpoint(tmp_path):
    checkpoint = tiny_gpt2(tmp_path / "Ann O'Neill" / "gpt2", [row["text"] for row in ROWS], layers=1)
    options = {"members": "ngram,probe directions=4 cache_gb=0 max_tokens=48", "model": str(checkpoint)}
    original = train(from_rows(ROWS), Plan("stack", options), tmp_path / "stack")
    shutil.rmtree(checkpoint)
    assert not [path for path in (tmp_path / "stack").rglob("*.*") if b"Neill" in path.read_bytes()]
    loaded = Identifier.from_pretrained(tmp_path / "stack").predict(NEW_TEXTS)
    np.testing.assert_allclose(probabilities(loaded), probabilities(original.predict(NEW_TEXTS)), atol=1e-4)
