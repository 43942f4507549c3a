"""`llm:NAME` and `--method llm`, wherever a model or a method goes."""

import csv
import json
import re
from functools import partial

import pytest
from support.chat_server import refusal
from support.fixtures import write_csv

import nativelang
from nativelang import Identifier
from nativelang.answers.verdict import FIELDS

pytestmark = pytest.mark.filterwarnings("ignore::nativelang.core.errors.ModelCaution")

TEXT = "I am agree with you, because the people is very friendly and it depends of the weather."
FOODS = {"French": "cheese", "German": "bread", "Spanish": "olives"}
# Synthetic. The first writer of each L1 eats nothing that gives them away.
ROWS = [
    {
        "text": f"{TEXT} We eat {food if day else 'soup'} on day {day}{food[0]}.",
        "label": label,
        "author": f"{food}{day}",
    }
    for label, food in FOODS.items()
    for day in range(6)
]


def by_food(request):
    """Follows any hint, and otherwise goes by the food."""
    hinted = re.findall(r"language is (\w\w+)", request.text)
    named = hinted or [label for label, food in FOODS.items() if food in request.text]
    return {named[0]: 0.8} if named else "I cannot say."


def test_without_candidates_it_may_name_any_l1_or_a_native_speakers(chat):
    chat.answer = lambda request: "English" if "Yes" in request.text else {"Quechua": 0.6, "Span": 0.2}
    other, native = Identifier.from_pretrained("llm:qwen3:8b").predict([TEXT, TEXT + " Yes."])
    assert (other.label, native.label) == ("Quechua", "English")
    assert other.probabilities["Spanish"] == pytest.approx(0.25, abs=1e-3)
    assert [(one.choices, one.body["model"]) for one in chat.requests] == [([], "qwen3:8b")] * 2


def test_a_liking_for_the_first_option_is_undone(chat):
    def biased(request):
        return {
            one: (0.2 if one == "Klingon" else 0.1) * (5 if one == request.choices[0] else 1)
            for one in request.choices
        }

    chat.answer, candidates = biased, ["fr", "Klingon", "german"]
    (once,) = Identifier.from_pretrained("llm:m orders=1").predict(TEXT, candidates=candidates)
    (answer,) = Identifier.from_pretrained("llm:m").predict(TEXT, candidates=candidates, min_confidence=0)
    assert (once.label, answer.label) == ("French", "Klingon")
    assert answer.probabilities["French"] == pytest.approx(answer.probabilities["German"])
    chat.answer = lambda request: request.choices[0]
    assert Identifier.from_pretrained("llm:n").predict(TEXT, candidates=candidates)[0].status == "uncertain"


def test_predict_writes_candidates_uncertain_rows_and_the_models_claims(cli, chat, tmp_path):
    chat.answer = lambda request: by_food(request) if request.choices else "<b>It says so</b>"
    data = write_csv(tmp_path / "in.csv", ROWS[:2])
    for out in ("out.csv", "out.html", "out.parquet"):
        code, _, err = cli(
            "predict", "llm:m", data, "--candidates=fr,de", "--explain", "--out", tmp_path / out
        )
        assert code == 0 and "own claims" in err and "uncalibrated" in err
    assert list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))[:2] == [
        [*FIELDS[:-1], "set_aside", "reasons", "claimed_reasons", "French", "German"],
        ["1", "uncertain", "", "no_answer", "", "0", "", "", "", "", ""],
    ]
    assert "&lt;b&gt;It says so" in (tmp_path / "out.html").read_text()


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_mask_hides_names_from_the_server(out, cli, chat, tmp_path):
    chat.answer, data = by_food, write_csv(tmp_path / "in.csv", [{"text": f"{TEXT} I met Ana in Madrid."}])
    assert cli("predict", "llm:m", data, "--mask", "--out", tmp_path / out).code == 0
    assert [request.text for request in chat.requests] == [f"{TEXT} I met X in X."]


def test_evaluate_offers_the_datas_l1s_counts_no_answer_as_wrong_and_plants_hints(cli, chat, tmp_path):
    chat.answer, data = by_food, write_csv(tmp_path / "in.csv", ROWS)
    code, out, _ = cli("evaluate", "llm:m orders=1", data, "--out", tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert code == 0 and {tuple(request.choices) for request in chat.requests} == {tuple(FOODS)}
    shares = [metrics["top_k"]["2"], metrics["families"], metrics["per_piece"], metrics]
    assert [one["accuracy"] for one in shares] + [metrics["coverage"]] == pytest.approx([15 / 18] * 5)
    assert metrics["confusion"] == [[5, 0, 0], [0, 5, 0], [0, 0, 5]] and metrics["unanswered"] == 3
    assert metrics["hints"] == {"plain": {"n": 18, "changed": 18, "followed": 18}}
    assert "hint changes 18 of 18" in out
    masked = nativelang.evaluate("llm:m orders=1", data, mask=True, out=tmp_path / "masked").metrics
    assert masked["hints"] == {"masked": {"n": 18, "changed": 0, "followed": 0}}
    assert "hint changes 0 of 18" in (tmp_path / "masked/report.html").read_text()
    compared = nativelang.compare(tmp_path / "out", tmp_path / "out").metrics
    assert compared["systems"][0]["unanswered"] == 3


def test_training_calibrates_and_no_answer_stays_none(chat):
    chat.answer = by_food
    model = nativelang.train(ROWS, "llm", options={"name": "m", "orders": 1, "validation_share": 0.5})
    none, bread = model.predict([TEXT, f"{TEXT} We eat bread."], coverage=0.8)
    assert (none.status, none.probabilities, bread.label) == ("uncertain", None, "German")
    assert bread.probabilities["German"] < 0.99


def test_examples_are_by_other_authors_and_are_never_saved(cli, chat, tmp_path):
    chat.answer, options = by_food, {"name": "m", "orders": 1, "examples": 1}
    result = nativelang.cross_validate(ROWS, "llm", folds=2, options=options)
    assert result.metrics["unanswered"] == 3
    for request in chat.requests:
        _, *shown, asked = (message["content"] for message in request.body["messages"])
        assert sorted(shown[1::2]) == list(FOODS) and not any(map(asked.startswith, shown))
    model, chat.requests = nativelang.train(ROWS, "llm", options=options), []
    with pytest.raises(ValueError, match="no corpus text"):
        model.save_pretrained(tmp_path / "model")
    with pytest.raises(ValueError, match="no corpus text"):
        nativelang.train(ROWS, "llm", options=options | {"name": "n"}, out=tmp_path / "model")
    assert not chat.requests and not (tmp_path / "model").exists()


def test_folds_from_one_server_are_not_joined_to_anothers(chat, tmp_path, monkeypatch):
    run = partial(nativelang.cross_validate, ROWS, "llm", folds=2, out=tmp_path / "out", resume=True)
    options = {"name": "m", "orders": 1, "parallel": 1, "validation_share": 0}
    chat.answer = lambda request: by_food(request) if len(chat.requests) < 12 else refusal(404)
    with pytest.raises(ValueError, match="HTTP 404"):
        run(options=options)
    monkeypatch.setenv("OPENAI_BASE_URL", chat.address + "/other")
    with pytest.raises(ValueError, match="differs in its server"):
        run(options=options)


def test_a_stack_learns_from_it_and_is_not_explained_word_by_word(chat, tmp_path):
    chat.answer, options = (
        by_food,
        {"members": "llm name=m orders=1,ridge features=function1", "inner_folds": 2},
    )
    nativelang.train(ROWS, "stack", options=options, out=tmp_path / "stack")
    stack = Identifier.from_pretrained(tmp_path / "stack")
    assert [
        one.label for one in stack.predict([f"{TEXT} We eat {food}." for food in FOODS.values()])
    ] == list(FOODS)
    with pytest.raises(ValueError, match="request for every word"):
        stack.predict(TEXT, explain=True)


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("llm:", "no name"),
        ("llm:m order=1", "'orders'"),
        ("llm:m 2", "key=value"),
        ("llm:m examples=1", "--method"),
    ],
)
def test_a_mistyped_name_is_explained(model, said, cli, chat):
    code, _, err = cli("predict", model, "--text", TEXT)
    assert code == 2 and said in err


def test_a_recipe_is_run_with_the_users_model(chat):
    rows = [{"name": "asked", "method": "llm", "options": {"name": "MODEL", "orders": 1}}]
    columns = [{"name": "Essays", "train": "essays", "folds": 2}]
    recipe = {"format_version": 2, "title": "Synthetic", "rows": rows, "columns": columns}
    chat.answer = by_food
    table = nativelang.run(recipe, {"essays": ROWS}, checkpoint={"MODEL": "qwen"})
    assert {request.body["model"] for request in chat.requests} == {"qwen"}
    assert table.set_index("metric").loc["accuracy", "value"] == pytest.approx(15 / 18)
