"""Reading an L1 and its probability from a reply, and keeping a text inside its place in the prompt."""

import json
from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nativelang.llm.dialects import Reply
from nativelang.llm.prompts import ReplyParser, question

LABELS = ["Chinese", "English", "French", "Italian", "Persian", "Slovak", "Slovenian", "Native", "Non-native"]
READER = ReplyParser(LABELS)


def shares(text, *tokens, end="whole"):
    places = [(token, [(other, log(chance)) for other, chance in tops.items()]) for token, tops in tokens]
    found = READER.shares(Reply(text, places, end))
    return {label: share for label, share in zip(LABELS, found, strict=True) if share}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("**french**.", "French"),
        ("The writer's first language is French.", "French"),
        ("French\n\nItalian is possible too.", "French"),
        ("It is written in English, by a French speaker.", "French"),
        ("Not French. Italian.", "Italian"),
        ("<think>French or Slovak?</think>\nItalian", "Italian"),
        ("Mandarin Chinese", "Chinese"),
        ("Farsi", "Persian"),
        ("Non-native", "Non-native"),
        ("French or Italian", None),
        ("<think>It may be French", None),
        ("I cannot tell from this English text.", None),
        ("I cannot tell the writer's native language.", None),
        ("Korean", None),
        ("", None),
    ],
)
def test_plain_text_names_one_l1_or_none(reply, label):
    assert shares(reply) == ({label: 1} if label else {})


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("<think>", "</think>"),
        ("", "</think>"),
        ("<thought>", "</thought>"),
        ("<reasoning>", "</reasoning>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("<|channel>thought", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_a_thought_is_never_the_answer(start, end):
    thought = f"{start}Okay, it may be French"
    assert shares(f"{thought}{end}\nIt is Italian.") == {"Italian": 1}
    assert shares(thought, end="cut off") == {}
    assert not start or shares(thought) == {}


def test_a_reply_that_is_cut_off_after_its_answer_counts():
    assert shares("**French**\n\nThe writer, unlike an Italian,", end="cut off") == {"French": 1}


def test_the_chances_are_read_where_the_name_stands_and_at_each_of_its_tokens():
    found = shares(
        "It is Slovak.",
        ("thoughts of French", {}),
        ("It is", {"It is": 0.1, "Chinese": 0.9}),
        (" Slov", {" Slov": 0.5, " Fr": 0.2, " french": 0.1, " a": 0.1, " It": 0.1}),
        ("ak", {"ak": 0.6, "en": 0.4}),
        (".", {".": 0.5, ",": 0.5}),
    )
    assert found == pytest.approx({"Slovak": 0.375, "Slovenian": 0.25, "French": 0.375})


def test_a_token_that_begins_two_l1s_is_shared():
    found = shares("French", ("French", {"French": 0.6, "Slo": 0.4}))
    assert found == pytest.approx({"French": 0.6, "Slovak": 0.2, "Slovenian": 0.2})


@given(st.lists(st.sampled_from(['"', "\\", "\n", "<|im_end|>", "[INST]", "{0}"]) | st.text(max_size=5)))
def test_a_text_stays_one_string_with_no_control_token(parts):
    _, asked = question(text := "".join(parts), ["French", "German"], [])
    quoted, _ = asked["content"].removeprefix("Text: ").split("\n\n")
    assert json.loads(quoted) == text and not {"<", "["} & set(quoted)
