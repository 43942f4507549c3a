"""The naive Bayes baseline of Steinbakken (2019), and the pieces that it shares with the SVM."""

import re
from dataclasses import dataclass

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.core.options import option
from nativelang.splits.authors import author_groups
from nativelang.stacking.features.hashing import Block
from nativelang.stacking.features.vocabulary import Features
from nativelang.stacking.linear.method import LinearMethod, VocabularyOptions
from nativelang.stacking.linear.model import LinearModel

UNIGRAMS = Features((Block("word", 1, 1),))
_THESIS_WORD = re.compile(r"\w\w+")


def thesis_words(text: str) -> str:
    """The text as scikit-learn's default tokeniser sees it: no case, punctuation, "a" or "I"."""
    return " ".join(_THESIS_WORD.findall(text.lower()))


@dataclass(frozen=True)
class NaiveBayesOptions(VocabularyOptions):
    offsets: bool = False
    smoothing: float = option(1.0, "added to every word's count", low=1e-10)


class NaiveBayes(LinearMethod[NaiveBayesOptions]):
    options_class = NaiveBayesOptions

    def view(self, text: str) -> str:
        return thesis_words(text)

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from sklearn.naive_bayes import MultinomialNB

        vocabulary, _, matrix = self.featurise(UNIGRAMS, column(train, "text"), author_groups(train))
        fitted = MultinomialNB(alpha=self.options.smoothing).fit(matrix, self.label_numbers(train))
        self.model = LinearModel(
            vocabulary, fitted.feature_log_prob_.T.astype(np.float32), fitted.class_log_prior_
        )


def pairwise_votes(margins: np.ndarray, classes: int) -> np.ndarray:
    """Each class's count of won pairs, plus less than half a vote for its margins, which breaks ties."""
    first, second = (np.eye(classes)[side] for side in np.triu_indices(classes, 1))
    total = margins @ (first - second)
    return (margins > 0) @ first + (margins <= 0) @ second + total / (3 * (np.abs(total) + 1))
