"""A masked model stores only that it masks, so the words that masking hides are part of its format."""

from nativelang.core.storage.resuming import digest
from nativelang.core.text.masking_words import ALWAYS_MASKED, MASKED_PHRASES, NEVER_MASKED


def test_masking_hides_the_words_that_it_hid():
    """They draw on the tables of languages and of common words, whose additions must stay out of them."""
    lists = [sorted(words) for words in (ALWAYS_MASKED, MASKED_PHRASES, NEVER_MASKED)]
    assert digest(lists) == "ac7b1ac5600ebfc645e74cf5"
