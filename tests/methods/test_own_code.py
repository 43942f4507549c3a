"""A user's feature block, member and Trainer, and the leave that a stored model needs to run them."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support.corpora import essay
from support.fixtures import write_csv
from support.neural import PLAIN_SGD, fitted, new_scores

import nativelang
from nativelang import Identifier, InputError
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.fitting.plan import Plan
from nativelang.methods.own_code import ALLOWED

EXAMPLES = Path(__file__).parents[2] / "examples"
LABELS = ["French", "German"]
# The texts are all of one kind, and only the number of marks at their end goes with the label.
ROWS = [
    {"text": essay("French", n) + " Yes" + "!" * (3 + 2 * (n % 2)), "label": LABELS[n % 2], "author": f"a{n}"}
    for n in range(24)
]
TEXTS = [row["text"] for row in ROWS[:4]]
MODULE = """
from collections import Counter
from os import system

from examples.my_ideas import Letters as Base
from helper import OFFSET
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from transformers import Trainer

def marks(text):
    return {"marks": OFFSET + text.count("!") / 1000}

def words(text):
    return Counter(text.split())

def a_list(text):
    return [1.0]

def infinite(text):
    return {"a": float("inf")}

def svm():
    return make_pipeline(TfidfVectorizer(), LinearSVC())

class Letters(Base):
    pass

class Doubled(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        loss, outputs = super().compute_loss(model, inputs, return_outputs=True)
        return 2 * loss
"""


def forget():
    for name in ("myfeat", "helper", "examples", "examples.my_ideas"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with myfeat.py, the helper.py that it imports, and essays.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    shutil.copytree(EXAMPLES, "examples")
    Path("myfeat.py").write_text(MODULE)
    Path("helper.py").write_text("OFFSET = 5\n")
    write_csv(Path("essays.csv"), ROWS)
    yield
    forget()


def edit_helper():
    Path("helper.py").write_text("OFFSET = 6\n")
    forget()


@pytest.mark.parametrize(
    "options",
    [
        {"features": "myfeat:marks"},
        *(
            {"features": "word1@0.1+myfeat:marks", "solver": one}
            for one in ("exact", "iterative", "streamed")
        ),
    ],
    ids=str,
)
def test_a_small_difference_on_a_large_number_is_learnt(options):
    assert nativelang.cross_validate(ROWS, "ridge", options=options, folds=2).metrics["accuracy"] == 1


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("ngram", {"features": "word1+myfeat:marks+myfeat:words@0.2"}),
        ("svm", {"features": "myfeat:marks"}),
        ("myfeat:Letters", {}),
        ("stack", {"members": "ridge,myfeat:marks"}),
        ("stack", {"members": ["ridge", "stack members=ridge,myfeat:Letters"]}),
    ],
    ids=str,
)
def test_a_saved_model_answers_the_same_but_only_if_its_module_is_allowed(method, options):
    expected = nativelang.train(ROWS, method, options=options, out="model").predict(TEXTS)
    assert {path.suffix for path in Path("model").rglob("*.*")} == {".json", ".safetensors", ".md"}
    forget()
    for allowed in ((), "helper", ["my"]):
        with pytest.raises(InputError, match="--allow-code myfeat"):
            Identifier.from_pretrained("model", allow_code=allowed)
    assert "myfeat" not in sys.modules
    model = Identifier.from_pretrained("model", allow_code="myfeat")
    assert model.predict(TEXTS) == expected
    assert model.predict(TEXTS[0], explain=True, min_confidence=0)[0].explanation
    with pytest.raises(InputError, match="--allow-code"):  # the leave was for that one call
        Identifier.from_pretrained("model")


def test_a_feature_of_too_few_writers_is_not_stored():
    rows = [ROWS[0] | {"text": ROWS[0]["text"] + " Secret"}, *ROWS[1:]]
    model = nativelang.train(rows, "ridge", options={"features": "myfeat:words"})
    np.testing.assert_array_equal(*model.method.score([TEXTS[0], TEXTS[0] + " Secret"]).scores)


@pytest.fixture
def saved():
    nativelang.train(ROWS, "ridge", options={"features": "myfeat:marks"}, out="model")
    forget()


def rewrite_manifest(**fields):
    manifest = Path("model/nativelang.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | fields | {"checksums": {}}))


@pytest.mark.parametrize(
    "words",
    [
        ("predict", "model", "--text", TEXTS[0]),
        ("evaluate", "model", "others.csv", "--out", "results"),
        ("serve", "model", "--no-page", "--candidates", "Klingon"),
    ],
    ids=lambda words: words[0],
)
def test_each_command_has_the_flag(words, saved, cli):
    edit_helper()
    write_csv(Path("others.csv"), synthetic_rows(writers=2, labels=LABELS, seed=3))
    refused = cli(*words)
    assert (refused.code, "--allow-code myfeat" in refused.err, "myfeat" in sys.modules) == (2, True, False)
    allowed = cli(*words, "--allow-code", "myfeat")
    assert "Klingon" in allowed.err if "serve" in words else allowed.code == 0
    assert "myfeat has changed" in allowed.err


def test_a_saved_teacher_needs_leave_too(saved, bert, monkeypatch):
    options = {"model": bert, "teacher": "model", "epochs": 1, "validation_share": 0}
    with pytest.raises(InputError, match=ALLOWED):
        nativelang.train(ROWS, "distilled", options=options)
    monkeypatch.setenv("OPENAI_BASE_URL", "unused")  # which has the teacher's options read early
    with pytest.raises(InputError, match=ALLOWED):
        _ = Plan("distilled", options).llm_options
    assert "myfeat" not in sys.modules
    monkeypatch.setenv(ALLOWED, "myfeat")
    assert not Plan("distilled", options).llm_options and Identifier.from_pretrained("model").labels == LABELS


def test_a_model_cannot_call_what_an_allowed_module_only_imports(saved):
    rewrite_manifest(options={"features": "myfeat:system"})
    with pytest.raises(InputError, match="not defined in myfeat"):
        Identifier.from_pretrained("model", allow_code="myfeat")


def test_a_model_of_an_own_loss_loads_and_saves_without_its_code(bert):
    options = {"model": bert, "trainer": "myfeat:Doubled", "epochs": 1}
    nativelang.train(ROWS, "classifier", options=options, out="model")
    forget()
    Identifier.from_pretrained("model").save_pretrained("copy")
    assert "myfeat" not in sys.modules


def test_twice_the_loss_at_half_the_rate_gives_the_same_model(bert):
    def scores(rate, **options):
        context = {"training_arguments": PLAIN_SGD | {"learning_rate": rate}}
        return new_scores(fitted("classifier", bert, context=context, weight_decay=0, epochs=1, **options))

    doubled = scores(0.05, trainer="myfeat:Doubled")
    np.testing.assert_allclose(doubled, scores(0.1), atol=1e-5)
    assert not np.allclose(doubled, scores(0.05), atol=1e-5)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("ridge", {"features": "word1+myfeat:marks"}),
        ("stack", {"members": ["stack members=ridge,myfeat:svm"]}),
        ("classifier", {"trainer": "myfeat:Doubled"}),
        ("distilled", {"teacher": "ridge features=myfeat:marks"}),
    ],
    ids=str,
)
def test_a_runs_settings_follow_the_code_that_it_runs(method, options):
    before = Plan(method, options).settings()
    Path("unrelated.py").write_text("print(1)")
    forget()
    assert Plan(method, options).settings() == before
    Path("helper.py").write_text("OFFSET = 6\n")
    assert Plan(method, options).settings() == before  # what is imported has not changed
    forget()
    assert Plan(method, options).settings() != before


def test_a_recipe_trains_only_the_changed_member_again(cli):
    Path("r.yaml").write_text(
        "format_version: 3\ntitle: T\ncolumns: [{name: A, train: essays, folds: 2}]\n"
        "rows: [{name: mine, method: stack, options: {members: 'ridge,myfeat:marks'}}]\n"
    )
    for members in (4, 6):
        assert cli("run", "r.yaml", "essays=essays.csv", "--out", "out", "--overwrite").code == 0
        assert len([*Path().glob("out*/**/members/*.npz")]) == members
        edit_helper()


def test_shards_of_other_code_are_not_resumed(saved, cli):
    words = ("predict", "model", "essays.csv", "--out", "out/", "--format", "csv", "--allow-code", "myfeat")
    assert cli(*words).code == cli(*words, "--resume").code == 0
    edit_helper()
    assert "differs in its" in cli(*words, "--resume").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--set", "features=myfeat:a_list"), "return a dict"),
        (("--set", "features=myfeat:infinite"), "finite numbers"),
        (("--set", "features=myfeat:absent"), "cannot be imported"),
        (("--set", "features=myfeat:marks", "--set", "max_megabytes=1"), "Drop max_megabytes"),
        (("--set", "features=myfeat:marks", "--method", "naive-bayes"), "only counts"),
        (("--method", "myfeat:marks"), "--set features="),
        (("--method", "stack", "--set", "members=ridge,myfeat:svm"), "myfeat:svm cannot be saved"),
    ],
)
def test_a_mistake_gets_its_remedy(words, message, cli):
    outcome = cli("train", "essays.csv", "--out", "model", *words)
    assert (outcome.code, message in outcome.err, Path("model").exists()) == (2, True, False), outcome.err


def test_a_stack_with_an_estimator_is_measured_and_a_class_that_is_no_trainer_is_refused(bert):
    assert nativelang.cross_validate(ROWS, "stack", options={"members": "ridge,myfeat:svm"}, folds=2)
    with pytest.raises(InputError, match="is no Trainer"):
        fitted("classifier", bert, trainer="myfeat:Letters")
