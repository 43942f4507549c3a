"""A masked model stores only that it masks, so the words that masking hides are part of its format."""

import runpy

from nativelang.core import labels
from nativelang.storage.resuming import digest
from nativelang.text import english as masking_words
from nativelang.text import language as language_check
from nativelang.text.english import ALWAYS_MASKED, MASKED_PHRASES, NEVER_MASKED


def test_masking_hides_the_words_that_it_hid():
    """They include the common words of English, which therefore cannot change either."""
    lists = [sorted(words) for words in (ALWAYS_MASKED, MASKED_PHRASES, NEVER_MASKED)]
    assert digest(lists) == "ac7b1ac5600ebfc645e74cf5"


def test_a_new_language_in_the_tables_leaves_masking_as_it_was(monkeypatch):
    monkeypatch.setattr(labels, "LANGUAGES", labels.LANGUAGES | {"Elvish"})
    monkeypatch.setitem(language_check.COMMON_WORDS, "Elvish", frozenset({"mellon"}))
    anew = runpy.run_path(masking_words.__file__)
    assert (anew["ALWAYS_MASKED"], anew["NEVER_MASKED"]) == (ALWAYS_MASKED, NEVER_MASKED)
