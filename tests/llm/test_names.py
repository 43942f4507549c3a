"""No name reaches the server in a masked run, nor one on another host unasked. All texts are synthetic."""

import json

import pytest

import nativelang
from nativelang import Identifier
from nativelang.llm.server import _shared

pytestmark = pytest.mark.filterwarnings("ignore::nativelang.core.errors.ModelCaution")

TEXT = "I am agree with Zorblat, because the people is very friendly and we eat {} on day {}."
ROWS = [
    {"text": case(TEXT.format(food, day)), "label": label, "author": f"{food}{day}"}
    for label, food in {"French": "cheese", "German": "bread"}.items()
    for day, case in enumerate([str, str.upper] * 3)
]
LLM = {"name": "m", "orders": 1}


@pytest.fixture(autouse=True)
def answers(chat):
    chat.answer = lambda request: {"French": 0.9, "German": 0.05}


@pytest.fixture
def elsewhere(chat, monkeypatch):
    """The server on loopback is taken for another host."""
    monkeypatch.setattr("nativelang.llm.server._THIS_MACHINE", ())
    _shared.cache_clear()


def names_sent(chat):
    assert chat.requests
    return any("zorblat" in json.dumps(request.body).lower() for request in chat.requests)


def untrained(mask, options=""):
    return Identifier.from_pretrained(f"llm:m {options}").masking(mask)


RUNS = {
    "predict": lambda mask: untrained(mask).predict(ROWS, candidates=["French", "German"], explain=True),
    "evaluate": lambda mask: nativelang.evaluate("llm:m", ROWS, mask=mask, adapt="shift"),
    "evaluate a masking model": lambda mask: nativelang.evaluate(untrained(mask), ROWS),
    "cv": lambda mask: nativelang.cross_validate(
        ROWS, "llm", folds=2, mask=mask, options=LLM | {"examples": 2}
    ),
    "stack": lambda mask: nativelang.cross_validate(
        ROWS, "stack", folds=2, mask=mask, options={"members": "llm name=m orders=1", "inner_folds": 2}
    ),
}


@pytest.mark.parametrize("run", RUNS)
def test_a_masked_run_sends_no_name(run, chat):
    RUNS[run](True)
    assert not names_sent(chat)


@pytest.mark.parametrize("run", RUNS)
def test_another_host_gets_no_name_by_default(run, chat, elsewhere):
    RUNS[run](False)
    assert not names_sent(chat)


def test_names_go_to_this_machine(chat):
    untrained(False).predict(ROWS)
    assert names_sent(chat)


@pytest.mark.parametrize("mask", [False, True])
def test_names_go_to_another_host_if_asked_for_unless_masked(mask, chat, elsewhere):
    untrained(mask, "send_names=true").predict(ROWS)
    assert names_sent(chat) != mask


def test_masking_a_trained_model_masks_its_examples(chat):
    model = nativelang.train(ROWS[::2], "llm", options=LLM | {"examples": 1})
    chat.requests = []
    model.masking().predict([*ROWS, {"text": "there is no name in this text, and it is long enough."}])
    assert not names_sent(chat)


@pytest.mark.parametrize("teacher", ["llm name=m orders=1", "saved"])
def test_a_teacher_on_another_host_gets_no_name(teacher, chat, bert, tmp_path, request):
    if teacher == "saved":
        others = [
            row | {"author": None, "text": f"Other words of a stranger {n}. " * 3}
            for n, row in enumerate(ROWS)
        ]
        nativelang.train(others, "llm", options=LLM, out=(teacher := tmp_path / "teacher"))
    request.getfixturevalue("elsewhere")
    chat.requests, options = [], {"model": str(bert), "teacher": str(teacher), "epochs": 1, "max_tokens": 64}
    nativelang.train(ROWS, "distilled", options=options | {"validation_share": 0})
    assert not names_sent(chat)
