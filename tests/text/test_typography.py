"""A text reads the same however it is typed. All texts here are synthetic."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nativelang
from nativelang.text.masking import mask
from nativelang.text.own_words import find_passages, without
from nativelang.text.retyping import FORMS
from nativelang.text.typography import neutral, sentence_case

BODY = (
    "I'm writing because the well-known ferry didn't leave on Monday, and we cannot wait (it's cold). "
    'The captain said "maybe tomorrow" and went home. Why wasn\'t there a second boat, or a bus?\n'
    "I don't want a voucher, because I won't travel with you again. Please send the money to my sister."
)
FLAT = BODY.replace("\n", " ")
FRAGMENTS = [
    *" \n\t<>&;#/'\"`´’“…—-.,?!():$=anstdIXE1ßİé\u0301\u200b\xa0",
    *[" ", " ", " , ", " . ", " ' ", "n't", "can not", "word", "<p>", "</b>", "<br", "<!--", "<style>"],
    *["&amp;", "&lt;", "&#39;", "amp;", "-LRB-", " @-@ ", "Name:", "2024", "Dear", "\r\n"],
]
odd_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join) | st.text()
clauses = st.lists(
    st.sampled_from(["we", "don't", "it's", "I", "like", "the", "old-fashioned", "harbour", "(often)"]),
    min_size=4,
    max_size=12,
).map(" ".join)
sentences = st.builds('Then {}, and they said "{}" again{}'.format, clauses, clauses, st.sampled_from(".?!"))
paragraphs = st.lists(sentences, min_size=2, max_size=4).map(" ".join)
essays = st.lists(paragraphs, min_size=1, max_size=3).map("\n".join)


def prepared(text):
    return sentence_case(neutral(without(text, find_passages([text])[0])))


@pytest.mark.parametrize("form", FORMS)
@given(essays)
def test_retyping_changes_nothing(form, text):
    assert prepared(FORMS[form](text)) == text.replace("\n", " ")


@given(odd_texts)
def test_any_text_is_cleaned_once_and_for_all(text):
    once = neutral(text)
    assert neutral(once) == once
    assert sentence_case(sentence_case(once)) == sentence_case(once)


@pytest.mark.parametrize(
    "heading",
    [
        "S1\tEssay",
        "Alex Example\nMs. Teacher\nEnglish 101\n12 March 2024",
        "Example, Alex\r\n\r\nProf. Invented, Ph.D.\r\nWriting\r\nSept. 3, 2021.",
        "NAME: ALEX EXAMPLE    CLASS: ADVANCED ACADEMIC WRITING    DATE: 12/03/24",
        "Alex Example | Advanced Academic Writing 4B | Tuesday, 12th of March 2024",
        "name: alex\nclass: b2\ndate: 3 may",
        "2024-03-12\nAlex Example\nWriting",
        "Alex Example\nWriting\nMarch 12",
        "Kim So Young\nESL 052\n3rd of May 2021",
        "ALEX EXAMPLE\nENGLISH 101\n12 MARCH 2024",
    ],
)
def test_headings_go(heading):
    assert prepared(f"{heading}\n{BODY}") == FLAT
    assert prepared(f"{heading}\nDear Sir,\n{BODY}") == f"Dear Sir, {FLAT}"


@pytest.mark.parametrize(
    "own", ["Is Shopping Enjoyable?", "My second essay", "I love London", "Life Is Good", "Liebe Julia"]
)
@pytest.mark.parametrize("place", range(4))
def test_the_writers_line_stays_wherever_it_stands_in_a_heading(own, place):
    lines = ["Alex Example", "English 101", "12 March 2024"]
    lines.insert(place, own)
    assert prepared("\n".join([*lines, BODY])) == f"{own} {FLAT}"


@given(st.lists(st.builds("{} in {}".format, clauses, st.integers(1990, 2030)), min_size=1, max_size=4))
def test_no_sentence_goes_with_a_heading(lines):
    text = "\n".join(["Name: Alex", "Date: 3 May", *lines, BODY])
    assert prepared(text) == " ".join([*lines, FLAT])


@pytest.mark.parametrize(
    "opening",
    [
        "Dear Sir,",
        "My Best Holiday",
        "I was born in 1990.",
        "1. First reason",
        "Im Jahr 2019 bin ich mit meiner Familie nach Hamburg gezogen und\nwohne dort.",
        "In 2019 my family moved to a\nsmall town.",
        "In 2019 I moved to London\nIt was very hard for me\nI did not know nobody",
        "In 2019 I Moved To London\nIt Was Hard",
        "IN 2019 I MOVED TO LONDON\nIT WAS HARD",
        "ICH BIN 1990 GEBOREN",
        "School started 2019\nTeachers shouted",
        "I was born on\n12 March 1990\nin Paris",
        "Teacher: why are you late\nStudent: I missed the bus",
        "我2019年去了伦敦",
        "Alex Example\nBeispielweg 1\n12345 Musterstadt\n8.3.2012",
        "Alex Example\nPolna 1\n12-345 Miasto\n8.3.2012",
        "Lieber Alex 8.3.2012",
    ],
)
def test_other_openings_stay(opening):
    assert prepared(f"{opening}\n{BODY}") == f"{opening} {FLAT}".replace("\n", " ")


@pytest.mark.parametrize(
    ("given_text", "expected"),
    [
        ("I ca n't , he said `` no '' -LRB- twice -RRB- .", 'I can\'t, he said "no" (twice).'),
        ("I don ' t go at 7 . 30 or 8 o ' clock .", "I don't go at 7.30 or 8 o'clock."),
        ("It &apos;s a well @-@ known &quot; fact &quot; .", 'It\'s a well-known "fact".'),
        ("We can not stay. It 's late , sorry .", "We cannot stay. It's late, sorry."),
        ("<html><head><style>p>b{}</style></head><!-- x --><P>un<b>fair</b><BR>too", "unfair too"),
        ("&lt;p&gt;Tom &amp;amp; Ann&lt;/p&gt;", "Tom & Ann"),
        ("„Gut“, sagte er – und ging…", '"Gut", sagte er - und ging...'),
        ("a well-\r\nknown fact", "a well-known fact"),
        ("## A **big**, _old_ [town](http://example.org)\n* ***so*** `far`", "A big, old town so far"),
    ],
)
def test_other_programs_forms(given_text, expected):
    assert neutral(given_text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Really ? Yes, it is so ! Come here ! Please do.",
        "i like tea,coffee and milk .but i don´t like juice , sorry.",
        "I go to bed early .",
        "I`m #1, it`s 2 * 3 * 4, and f**k or sh*t in my_own_file.",
        "We can not go to the USA.",
        "If a < b and c > d, then a<b and c>d. I <3 R&D; this&nothing.",
        "Grüße aus Köln, wie geht's? Die Straße ist schön.",
        "Un po' d'acqua, per i bambini dell'isola.",
        "Příliš žluťoučký kůň, i když spí, úpěl.",
        "",
    ],
)
def test_habits_and_other_languages_stay(text):
    assert prepared(text) == text


def test_names_in_capitals_are_masked_before_the_case_changes():
    assert sentence_case(mask(neutral("I MET ZORBLAT IN SPAIN. IT RAINED."))).startswith("I met X in X.")


@pytest.mark.parametrize(
    "unit",
    [
        *["<", "<a ", "<p a=", "</a", "<!--", "<style>", "<style ", "&amp;", "amp;", "&#1", "' ", "` ", '" '],
        *[
            "*a ",
            "[a](",
            "-",
            " ",
            "\n",
            "A",
            "1 . ",
            ". ",
            "a\n",
            "</style ",
            '<p style="',
            "<p hidden>",
            "<p hidden ",
        ],
    ],
)
def test_a_long_run_of_any_opening_is_cleaned_once_and_for_all(unit):
    once = prepared("</P> IT 'S <style></style>&" + unit * (200_000 // len(unit)))
    assert neutral(once) == once


@pytest.mark.parametrize("method", ["ngram", "svm", "stack", "classifier"])
def test_a_new_model_of_any_method_gives_every_form_the_same_answer(method, learners, bert):
    options = {"classifier": {"model": bert, "epochs": 1}, "stack": {"members": "ridge"}}.get(method)
    model = nativelang.train(learners, method, options=options)
    plain, *retyped = model.predict([BODY, *(retype(BODY) for retype in FORMS.values())])
    for answer in retyped:
        assert answer.probabilities == pytest.approx(plain.probabilities, abs=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_an_explanation_points_into_the_text_as_it_was_typed(form, ngram_model):
    text = FORMS[form](
        "It is true that the choice depends of the museum, and the people is happy with it. " + BODY
    )
    (answer,) = nativelang.Identifier.from_pretrained(ngram_model).predict(text, explain=True)
    spanish = next(one for one in answer.explanation.evidence if one.label == "Spanish")
    assert all(text[span.start : span.end] == span.text for span in spanish.spans)
    assert re.search(r"(?i)depends|people", " ".join(span.text for span in spanish.supporting[:3]))
