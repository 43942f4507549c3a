"""The report on one document."""

import hashlib
import html
import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from support.paragraphs import FLUENT, LEARNER

from nativelang import Identifier
from nativelang.answers.calibration import Calibration
from nativelang.answers.reasons import find_reasons, take_sides
from nativelang.prediction.report import Reporter
from nativelang.prediction.stream import text_records
from nativelang.text.own_words import Passage


@pytest.fixture(scope="module")
def model(ngram_model):
    return Identifier.from_pretrained(ngram_model)


def sections(page):
    """The words under each heading."""
    parts = re.split(r"<h3>(.*?)</h3>", page.partition("</style>")[2] or page)
    words = [" ".join(html.unescape(re.sub(r"<[^>]*>", "", part)).split()) for part in parts]
    return dict(zip(["", *words[1::2]], words[::2], strict=True))


def report(model, text, **answer):
    [record], [prediction] = text_records([text]), model.predict(text)
    return Reporter(model).report([(record, replace(prediction, **answer))], 0)


def test_one_document_gets_every_part_in_plain_words(cli, tmp_path):
    essay = tmp_path / "essay.txt"
    essay.write_text(f"{LEARNER} I want become a nurse in Paris, and we become a lot of informations.\r\n")
    assert cli("predict", "learner", essay, "--out", tmp_path / "a.html").code == 0
    parts = sections((tmp_path / "a.html").read_text("utf-8"))
    assert "first language is probably French" in parts[""]
    assert list(parts)[1] == "Reasons for French" and "assisted to" in parts["Reasons for French"]
    assert "Nothing." in parts["What was set aside"] and "too short" in parts["Passage by passage"]
    assert "Without names (the answer above)" in parts["With and without names"]
    assert re.search(r"about \d+ words from FCE.*it was right for \d+", parts["How often the model is right"])
    assert f"essay.txt: {hashlib.sha256(essay.read_bytes()).hexdigest()}" in parts["The text"]
    about = parts["The model and its data"]
    assert "learner" in about and "synthetic texts" in about and f"{datetime.now(UTC):%Y-}" in about
    assert not re.search(r"log odds|[a-z]_[a-z]", " ".join(parts.values()))


def test_reasons_change_no_score_and_can_speak_against_the_answer(cli):
    command = ["predict", "learner", "--text", f"{LEARNER} It makes really fun."]
    plain, explained = (json.loads(cli(*command, *flags).out) for flags in ([], ["--explain"]))
    assert plain["probabilities"] == explained["probabilities"] and "reasons" not in plain
    supporting, opposing = take_sides(find_reasons(command[-1]), "French")
    assert len(explained["reasons"]) >= len(supporting) + len(opposing)
    assert all("French" in one.labels for one in supporting) and any("fun" in one.text for one in opposing)


def test_a_variety_has_the_reasons_of_its_language():
    reasons = find_reasons("Although it rained, but we went out.")
    assert take_sides(reasons, "Mandarin") == take_sides(reasons, "Chinese") != ([], reasons)


def test_a_model_of_another_language_gives_no_reasons(model):
    german = replace(model, training=model.training | {"languages": ["German"]})
    assert german.predict(LEARNER, explain=True, any_language=True)[0].reasons is None


def test_what_was_set_aside_is_grey_and_gives_no_reason(model):
    quoted = "It depends of the weather."
    page = report(model, f"{quoted}\n{FLUENT}", set_aside=[Passage(0, len(quoted), "quotation")])
    assert re.search(f'<span class="aside"[^>]*>{quoted}</span>', page) and "depende de" not in page
    assert f"A quotation: “{quoted}”" in sections(page)["What was set aside"]
    assert "depende de" in report(model, f"{quoted}\n{FLUENT}")


def test_passages_by_different_hands_are_said_to_disagree(model, new_learners):
    french, german = (
        " ".join([row["text"] for row in new_learners if row["label"] == l1][:4])
        for l1 in ("French", "German")
    )
    assert "The passages disagree" in sections(report(model, f"{french}\n{german}"))["Passage by passage"]
    assert "passages point the same way" in sections(report(model, french))["Passage by passage"]


def test_a_model_with_no_record_claims_no_accuracy(model):
    old = replace(model, calibration=Calibration(), training={})
    assert "keeps no record" in sections(report(old, LEARNER))["How often the model is right"]
