"""`llm`: ask a large language model. Training only picks any examples, and calibrates."""

import logging
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeGuard, TypeVar

import numpy as np

from nativelang.core.documents import Documents, column
from nativelang.core.errors import InputError
from nativelang.core.options import all_options, build_options, option
from nativelang.core.progress import log, track
from nativelang.llm.prompts import ANY_L1, ReplyParser, follow_up, question, without_thoughts
from nativelang.llm.server import Messages, is_elsewhere, server_of
from nativelang.methods.contract import Context, HeldOutPlan, Method, MethodOptions
from nativelang.methods.pieces import PieceScores
from nativelang.text.masking import mask
from nativelang.text.word_hashes import MASK

T = TypeVar("T")
R = TypeVar("R")

PREFIX = "llm:"
_UNSEEN = 1e-6  # the probability of an L1 that no reply gave any
_SHORTEST_PIECE = 200  # characters
_REASON_TOKENS = 200


@dataclass(frozen=True)
class LlmOptions(MethodOptions):
    pooling: Literal["mean"] = "mean"
    name: str = option("", "the model's name on the server at OPENAI_BASE_URL")
    orders: int = option(4, "ask with the L1s in this many orders, at most one per L1", low=1)
    examples: int = option(0, "training texts of each L1 to show in the prompt", low=0)
    example_words: int = option(150, "the words shown of each example", low=1)
    max_characters: int = option(8000, "a longer text is asked about in pieces", low=_SHORTEST_PIECE)
    reply_tokens: int = option(32, "the longest reply; a reasoning model needs thousands", low=1)
    send_names: bool = option(False, "send names unmasked to a server that is not on this machine")
    parallel: int = option(4, "requests at once", low=1, high=256)


def _halves(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    cut = text.rfind(" ", middle // 2, middle) + 1 or middle
    return text[:cut], text[cut:]


class Llm(Method[LlmOptions]):
    options_class = LlmOptions
    score_kind = "log-probability"

    def __init__(self, labels: Sequence[str], options: LlmOptions, context: Context | None = None) -> None:
        super().__init__(labels, options, context)
        if not options.name:
            raise InputError("The language model has no name. Write llm:NAME, or give llm name=NAME.")
        self.server = server_of(options.name)
        self._parser = ReplyParser(self.labels)
        self._examples: list[tuple[str, str]] = []

    def held_out_plan(self, train: Documents) -> HeldOutPlan:
        """A second fit would pick other examples than those that were calibrated."""
        return "validation" if self.options.examples else "refit"

    def fit(self, train: Documents, validation: Documents | None, target: Documents | None) -> None:
        random, labels = np.random.default_rng(self.context.seed), np.array(column(train, "label"))
        of_each = [random.permutation(np.flatnonzero(labels == label)) for label in self.labels]
        rows = random.permutation(np.concatenate([own[: self.options.examples] for own in of_each]))
        self._examples = [
            (" ".join(train[row]["text"].split()[: self.options.example_words]), train[row]["label"])
            for row in rows.tolist()
        ]

    def save(self, folder: Path) -> None:
        check_no_examples(self.options)

    def load(self, folder: Path) -> None:
        """There are no weights to load."""

    def _orders(self) -> list[list[str]]:
        """The L1s, rotated by even steps. With an order per L1, each stands once in every place."""
        count = min(self.options.orders, len(self.labels))
        starts = (number * len(self.labels) // count for number in range(count))
        return [self.labels[start:] + self.labels[:start] for start in starts]

    def _question(self, text: str, order: list[str]) -> Messages:
        """A model can be masked after it has picked its examples. A masked text gets masked examples."""
        examples = self._examples
        if examples and (MASK in re.findall(r"\w+", text) or mask(text) == text):
            examples = [(mask(example), label) for example, label in examples]
        return question(text, order, examples)

    def _ask(self, text: str, request: Callable[[], R | None]) -> R | None:
        """What `request` gives, or None if the text must be cut."""
        if len(text) > self.options.max_characters:
            return None
        reply = request()
        if reply is None and len(text) < _SHORTEST_PIECE:
            raise InputError(
                f"Even a short text is past the context length of {self.options.name}. "
                "Give the server a longer context, or lower examples, example_words or reply_tokens."
            )
        return reply

    def _weights(self, text: str, order: list[str]) -> np.ndarray:
        """Each L1's share of the text's characters, where the pieces of a long text are asked one by one."""
        messages, tokens = self._question(text, order), self.options.reply_tokens
        answer = self._ask(text, lambda: self.server.ask_cached(messages, tokens, self._parser.answer))
        if answer is None:
            return np.sum([self._weights(half, order) for half in _halves(text)], axis=0)
        shares, name = np.array(answer.shares), self.options.name
        if shares.any() and not answer.has_probabilities:
            self.server.say_once(
                f"{name} gives no log-probabilities. Its scores are only shares of its replies, and are "
                "uncalibrated unless --method llm was trained on this server."
            )
        if answer.cut_off and not shares.any():
            self.server.say_once(f"A reply of {name} was cut off with no L1 in it. Try more reply_tokens.")
        return shares * len(text)

    def _scores(self, text: str) -> np.ndarray:
        weights = np.sum([self._weights(text, order) for order in self._orders()], axis=0)
        if not np.ptp(weights):
            return np.zeros(len(self.labels))  # no answer
        return np.log(np.maximum(weights / weights.sum(), _UNSEEN))

    def _ask_each(self, ask: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Ask about several items at once. After a failure, those under way still end, and are cached."""
        if not items:
            return []
        self.server.say_once(
            self.server.destination, logging.INFO if self.server.is_local else logging.WARNING
        )
        distinct, threads = [*dict.fromkeys(items)], ThreadPoolExecutor(self.options.parallel)
        try:
            answers = track(threads.map(ask, distinct), "Asking", len(distinct))
            found = dict(zip(distinct, answers, strict=True))
        finally:
            threads.shutdown(cancel_futures=True)
            log.info("%s", self.server.usage())
        return [found[item] for item in items]

    def score(self, texts: Sequence[str]) -> PieceScores:
        scores = np.array(self._ask_each(self._scores, texts)).reshape(len(texts), len(self.labels))
        return PieceScores.whole(scores, np.ones(len(texts), dtype=np.int64))

    def reasons(self, answers: Sequence[tuple[str, str]]) -> list[str]:
        """What the model says speaks for the L1 beside each text. Of a long text, it sees the first piece."""

        def ask(answer: tuple[str, str]) -> str:
            text, label = answer
            messages = follow_up(self._question(text, self._orders()[0]), label)
            reply = self._ask(
                text, lambda: self.server.ask(messages, self.options.reply_tokens + _REASON_TOKENS)
            )
            return without_thoughts(reply.text).strip() if reply else ask((_halves(text)[0], label))

        return self._ask_each(ask, answers)


class UntrainedLlm(Llm):
    """`llm:NAME`. It has no L1s of its own, so it can be asked about any."""

    @classmethod
    def named(cls, written: str) -> "UntrainedLlm":
        """From `llm:NAME`, which may be followed by options, as in `llm:NAME orders=1`."""
        try:
            name, *settings = shlex.split(written.removeprefix(PREFIX)) or [""]
            values = dict(setting.split("=", 1) for setting in settings)
        except ValueError:
            raise InputError(f"{written!r} is not understood. Write it as 'llm:NAME key=value'.") from None
        options = build_options(LlmOptions, values | {"name": name}, "Method llm")
        if options.examples:
            raise InputError("Examples come from training data. Use --method llm with cv, or in a recipe.")
        return cls(ANY_L1, options)

    def among(self, labels: Iterable[str]) -> "UntrainedLlm":
        return UntrainedLlm(sorted(labels), self.options)

    def _orders(self) -> list[list[str]]:
        return [[]] if self.labels == ANY_L1 else super()._orders()

    def save(self, folder: Path) -> None:
        raise InputError("llm:NAME has learnt nothing to save. Use it by that name, or train --method llm.")


def is_llm(model: object) -> TypeGuard[str]:
    return isinstance(model, str) and model.startswith(PREFIX) and not Path(model).is_dir()


def _llm_options(options: Any) -> list[LlmOptions]:
    return [part for part in all_options(options) if isinstance(part, LlmOptions)]


def llm_names(options: Any) -> list[str]:
    """The models that a method with these options asks, itself or through a stack's members."""
    return [*dict.fromkeys(part.name for part in _llm_options(options))]


def must_mask(options: Any) -> bool:
    """Whether a method with these options would otherwise send names to another host unasked."""
    return any(not part.send_names for part in _llm_options(options)) and is_elsewhere()


def check_no_examples(options: Any) -> None:
    if any(part.examples for part in _llm_options(options)):
        raise InputError(
            "A model with examples in its prompt cannot be saved, since a saved model holds no corpus text. "
            "Measure it with cv or a recipe, keep it in memory from Python, or set examples=0."
        )
