"""The `distilled` method: a classifier that learns a teacher's scores of short windows of text."""

from dataclasses import dataclass
from functools import reduce
from math import ceil

from nativelang.core.documents import Documents, joined
from nativelang.core.errors import InputError
from nativelang.core.options import option
from nativelang.trainers.classifier.method import Classifier
from nativelang.trainers.common.options import SequenceOptions

_PASSAGE_TOKENS = 512


@dataclass(frozen=True)
class DistilledOptions(SequenceOptions):
    model: str = "google/bert_uncased_L-2_H-128_A-2"  # BERT-tiny; larger students learnt no more
    teacher: str = option("ngram", "a method with its options ('svm cost=2'), or a saved model")
    max_tokens: int = option(26, "the window that the teacher scores and the student reads, in tokens", low=8)
    epochs: float = 8
    batch_size: int = option(4, "passages of up to 512 tokens per update, over all processes together", low=1)
    patience: int = 0


class Distilled(Classifier):
    """Once trained, it is a plain classifier, and needs its teacher no more."""

    options_class = DistilledOptions
    default_adaptation = "none"

    options: DistilledOptions

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        from nativelang.trainers.common.splitter import TextSplitter
        from nativelang.trainers.distilled.trainer import DistillationTrainer, prepare_lessons

        if self.context.teacher is None:
            raise InputError("Method distilled gets its teacher from nativelang.train. Train it with that.")
        model = self._new_model()
        teacher = self.context.teacher(self, train, validation)
        documents = reduce(joined, [target, self.context.background], train)
        splitter = TextSplitter(self.options.model, _PASSAGE_TOKENS)
        passages, window = splitter.dataset(documents), min(self.splitter.room, splitter.room)
        epochs, seed = ceil(self.options.epochs), self.context.seed
        lessons = prepare_lessons(teacher, documents, passages, splitter, window, epochs, seed)
        pieces = passages, self._labelled_pieces(validation)
        trainer = DistillationTrainer(
            model, self.splitter, self.options, self.context, *pieces, lessons=lessons
        )
        self.model = self._merged(trainer.run())
