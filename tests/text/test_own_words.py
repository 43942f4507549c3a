"""Only a writer's own words are judged. All texts here are synthetic."""

import csv
import json
import textwrap
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang import Identifier, load_corpus
from nativelang.dataset_scripts.synthetic import synthetic_rows
from nativelang.text.own_words import find_passages, without

ESSAYS = [
    "Last winter the ferry stopped for three days, so we stayed at a farm near the harbour.\n"
    "The farmer gave us soup every evening and never wanted any money for it.",
    "When I was child my uncle had a shop of bicycles, and there I learnt to repair the brakes. "
    "Now I am engineer, but I still prefer the small machines.",
    "Our school has no garden, what is a pity. The pupils sit the whole day in grey rooms, "
    "and in the breaks they look only on their phones.",
    "Cooking is not difficult if you have time. My grandmother needed five hours for one lunch, "
    "and nobody was allowed to enter in her kitchen.",
]
OWN = ESSAYS[0]
OTHER = (
    "A city that builds for cars will get cars, and one that builds for people will get people. Planners "
    'have known this for decades, yet "traffic" is still treated as weather, something which comes from afar '
    "and must be endured by all who live there."
)
TASK = "Choose a place that matters to you. Describe it for a reader who has never been there, and say why."
APA = "Invent, A. (2017). Learning late. Examples, 4(2), 11-29.\nNobody, C. (2020). The town. Sample Press."
BORROWED = [
    ("references", f"References\n{APA}"),
    ("references", APA),
    ("references", f"References: {APA}".replace("\n", " ")),
    (
        "references",
        '## Works Cited\n\nInvent, Anna. "Learning and\nwhat comes of it." Examples, 2017.\n\nOwn notes',
    ),
    ("references", "[1] A. Invent, Learning. Leeds, 2017.\n[2] C. Nobody, The Town. York, 2020."),
    ("references", "1. Invent A, Madeup B. Learning. 2017;4:11.\n2. Nobody C. The town. York; 2020."),
    ("references", "Sources:\n- https://example.org/a\n- www.example.com"),
    ("email", "Robin wrote:\n> Send it by Friday.\n>\n> Thanks"),
    ("email", f"On Tue, Mar 3, 2026 at 10:02 AM Robin <robin@example.org>\nwrote:\n\n{OTHER}"),
    ("email", f"Le 3 mars 2026 à 10:02, Robin a écrit :\n{OTHER}"),
    ("email", f"Robin <robin@example.org> 于2026年3月3日周二 10:02写道：\n{OTHER}"),
    ("email", f"________\nVon: Robin\nGesendet: 3. März 2026 10:02\nAn: Kim\nBetreff: Aufgabe\n\n{OTHER}"),
    ("email", f"---------- Forwarded message ---------\n{OTHER}"),
    ("signature", "Von meinem iPhone gesendet"),
    ("signature", "-- \nKim Placeholder\nThink before you print"),
    ("signature", "Kim Placeholder\nExample Ltd\nTel: +44 20 7946 0000\nkim@example.org"),
    ("signature", "This e-mail is confidential, and intended only for\nthe person named above."),
    ("quotation", f'As a planner puts it, "{OTHER}" (Invent, 2017).'),
    ("quotation", f"She writes:\n\t{OTHER}"),
    ("quotation", "> Cars bring cars.\n> People bring people."),
    *(("quotation", f"{left}{OTHER}{right}") for left, right in ('""', "“”", "„“", "«»", "‘’", "''")),
    ("quotation", f"“{OTHER}\n\n“And so it goes on.”"),
    ("quotation", textwrap.indent(textwrap.fill(OTHER, 60), "    ")),
]


def own_words(text):
    return without(text, find_passages([text])[0])


def found(texts, **keywords):
    passages = zip(texts, find_passages(texts, **keywords), strict=True)
    return [[(one.kind, text[one.start : one.end].strip()) for one in some] for text, some in passages]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("kind", "passage"), BORROWED)
def test_a_borrowed_passage_is_found_exactly(kind, passage, line_end):
    text, passage = (part.replace("\n", line_end) for part in (f"{OWN}\n\n{passage}\n", passage))
    assert found([text]) == [[(kind, passage.strip())]]


@pytest.mark.parametrize(
    "text",
    [
        f'{OWN}\n"Come in," he said. "It is cold." We read "The Old Ferry" together.',
        f'{OWN} Then my mother said: "{OTHER}"',
        f'He said "come in. {OWN} {ESSAYS[1]} We saw the show" and left.',
        f"{OWN}\nIn 1949 a novelist wrote:\nNobody reads him now.",
        f"{OWN}\nTo: The Principal\nFrom: Kim\nDate: 3 May\nSubject: Our trip\n{ESSAYS[1]}",
        f"Dear Sir:\n\t{OWN}\n\t{ESSAYS[1]}\nYours faithfully,\nKim",
        f"{ESSAYS[1]}\n\n    {ESSAYS[2]}\n\n    {ESSAYS[3]}",
        f"{OWN} You need:\n    1. {ESSAYS[1]}\n    2. {ESSAYS[2]}",
        f"{OWN}\nReferences\nI worked at a hotel in 2019, and they can tell you more.",
        f"{OWN}\nYou can write to me at kim@example.org",
        f'"{OTHER}"',
        textwrap.indent(OWN, "> "),
    ],
)
def test_dialogue_letters_and_indented_paragraphs_stay(text):
    assert own_words(text) == text


def test_answers_between_quoted_lines_stay():
    assert (
        own_words(f"Robin wrote:\n> Where?\n{ESSAYS[1]}\n> Why?\n{ESSAYS[2]}") == f"{ESSAYS[1]}\n{ESSAYS[2]}"
    )


def test_passages_are_found_in_html():
    page = f"<p>{ESSAYS[1]}</p><blockquote><p>Cars.</p></blockquote><h2>Sources</h2><p>www.example.org</p>"
    assert [kind for kind, _ in found([page])[0]] == ["quotation", "references"]


@pytest.mark.parametrize("form", ["{0}\n\n{1}", "{0} {1}", "{1}\n{0}"])
def test_the_task_is_set_aside_wherever_it_stands(form):
    assert found([form.format(TASK, essay) for essay in ESSAYS]) == [[("shared", TASK)]] * 4


def test_a_task_may_be_short_or_retyped():
    tasks = [*[TASK] * 3, TASK.upper().replace("READER", "REDER")]
    assert found([*map("{} {}".format, tasks, ESSAYS)]) == [[("shared", task)] for task in tasks]
    assert all(found([f"Which place would you never leave? {essay}" for essay in ESSAYS]))


@pytest.mark.parametrize("marks", ['""', "“”", "„“"])
def test_a_writers_lead_in_to_the_quoted_task_stays(marks):
    texts = [f"{TASK}\n{essay}" for essay in ESSAYS[:3]]
    *_, [(_, passage)] = found([*texts, f"Today about {marks[0]}{TASK}{marks[1]}\n{ESSAYS[3]}"])
    assert passage.strip(marks) == TASK


def test_greetings_closings_and_stock_phrases_stay():
    letter = (
        "Dear Sir or Madam,\nI am writing to tell you about my holiday.\n{} On the other hand, there are "
        "many disadvantages. Please do not hesitate to contact me if you have any questions. "
        "I look forward to hearing from you.\nYours faithfully,"
    )
    assert not any(found([*map(letter.format, ESSAYS)]))
    assert found([f"{TASK}\n{letter.format(essay)}" for essay in ESSAYS]) == [[("shared", TASK)]] * 4


def test_sentences_that_writers_share_by_chance_stay():
    assert not any(found([row["text"] for row in synthetic_rows(writers=20)]))


def test_copies_and_one_writers_drafts_share_nothing():
    assert not any(found([f"{OTHER} {end}" for end in ("Yes.", "No.", "Never.", "")]))
    assert not any(found([f"{OTHER} {essay}" for essay in ESSAYS], authors=["Kim"] * 4))


PIECES = [*"\n\n\n\t >:\"“”'.(", "\r\n", "--", "<p>", "<blockquote>", "wrote:", "10:02", "é", OWN, TASK]
messy = st.lists(st.sampled_from(PIECES + [text for _, text in BORROWED]), max_size=12).map("".join)


@given(st.lists(messy | st.text(), max_size=5))
def test_passages_lie_in_order_within_any_text(texts):
    for text, passages in zip(texts, find_passages(texts), strict=True):
        bounds = [0, *(at for one in passages for at in (one.start, one.end)), len(text)]
        assert all(one <= other for one, other in pairwise(bounds))
        assert all(text[one.start : one.end].strip() for one in passages)


@given(st.permutations(range(4)), st.lists(st.sampled_from(BORROWED), min_size=4, max_size=4))
def test_the_essays_are_what_is_left_in_any_order(order, endings):
    texts = [f"{TASK}\n{ESSAYS[row]}\n\n{endings[row][1]}" for row in order]
    assert [*map(without, texts, find_passages(texts))] == [ESSAYS[row] for row in order]


HANDED_IN = [f"{TASK}\n{essay}\n\nReferences\n{APA}".replace("fa", "fа") for essay in ESSAYS]


@pytest.fixture
def sheet(tmp_path):
    with (path := tmp_path / "class.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["text"], *zip(HANDED_IN)])
    return path


def test_an_answer_rests_on_the_own_words_and_says_what_was_set_aside(ngram_model):
    model = Identifier.from_pretrained(ngram_model)
    plain, answers = model.predict(ESSAYS), model.predict([*HANDED_IN, TASK], explain=True)
    assert answers.pop().status == "too_short"
    for clean, answer, kept in zip(
        plain, answers, model.predict(HANDED_IN, keep_all_words=True), strict=True
    ):
        assert answer.probabilities == clean.probabilities != kept.probabilities
        assert (answer.words_set_aside, kept.words_set_aside) == (len(f"{TASK} References {APA}".split()), 0)
        task, references = answer.set_aside
        assert all(task.end <= span.start < references.start for span in answer.explanation.evidence[0].spans)


def test_shards_of_any_size_give_the_same_rows(cli, ngram_model, sheet, tmp_path):
    whole = cli("predict", ngram_model, sheet).out
    cli("predict", ngram_model, sheet, "--shard-rows", 1, "--workers", 1, "--out", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == whole
    assert json.loads(whole.splitlines()[0])["words_set_aside"] > len(TASK.split())


def test_training_data_is_read_as_prediction_reads_it(sheet):
    assert load_corpus(sheet)["train"]["text"] == ESSAYS
    assert load_corpus(sheet, keep_all_words=True)["train"][0]["text"].startswith(TASK)
