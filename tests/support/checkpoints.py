"""Tiny pretrained models, as fixtures."""

import pytest
from support.neural import few_learners
from support.tiny_models import tiny_bert, tiny_gpt2

from nativelang.core.documents import column


@pytest.fixture(scope="session")
def bert(tmp_path_factory, learners):
    return tiny_bert(tmp_path_factory.mktemp("bert"), column(learners, "text"))


@pytest.fixture(scope="session")
def gpt2(tmp_path_factory):
    return tiny_gpt2(tmp_path_factory.mktemp("gpt2"), column(few_learners(), "text"))


@pytest.fixture(scope="session")
def bert_with_dropout(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"), column(few_learners(), "text"), dropout=0.1)
