"""`llm`: ask a large language model. Training only picks any examples, and calibrates."""

import json
import logging
import multiprocessing
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, Literal, TypeGuard, TypeVar

import numpy as np

from nativelang.core import Documents, InputError, column, log, track
from nativelang.core.options import all_options, build_options, option
from nativelang.core.version import VERSION
from nativelang.llm.dialects import WORDS, Messages, Reply
from nativelang.llm.prompts import ANY_L1, ReplyParser, follow_up, question, without_thoughts
from nativelang.llm.server import server_of
from nativelang.methods.contract import Context, HeldOutPlan, Method, MethodOptions
from nativelang.methods.pieces import PieceScores
from nativelang.storage.cache import cache_folder
from nativelang.storage.files import new_file
from nativelang.storage.resuming import digest
from nativelang.text.masking import mask
from nativelang.text.word_hashes import MASK

T = TypeVar("T")
R = TypeVar("R")

PREFIX = "llm:"
_UNSEEN = 1e-6  # the probability of an L1 that no reply gave any
_SHORTEST_PIECE = 200  # characters
_REASON_TOKENS = 200
_PATIENCE = 30  # seconds with no reply, after which the user is told
_MANY_REQUESTS = 200


@dataclass(frozen=True)
class LlmOptions(MethodOptions):
    pooling: Literal["mean"] = "mean"
    name: str = option("", "the model's name on the server at OPENAI_BASE_URL")
    orders: int = option(4, "ask with the L1s in this many orders, at most one per L1", low=1)
    examples: int = option(0, "training texts of each L1 to show in the prompt", low=0)
    example_words: int = option(150, "the words shown of each example", low=1)
    max_characters: int = option(8000, "a longer text is asked about in pieces", low=_SHORTEST_PIECE)
    reply_tokens: int = option(32, "the longest reply at first", low=1)
    thinking_tokens: int = option(4096, "the longest reply, once one is cut off before its answer", low=0)
    reasoning_effort: str = option("", "how much a reasoning model thinks, such as none or low")
    system_role: bool = option(True, "give the instructions as a system message, if the server allows one")
    timeout: float = option(300.0, "seconds to wait for a reply", low=0.01, high=86_400)
    send_names: bool = option(False, "send names unmasked to a server that is not on this machine")
    parallel: int = option(4, "requests at once", low=1, high=256)


def _halves(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    cut = text.rfind(" ", middle // 2, middle) + 1 or middle
    return text[:cut], text[cut:]


def _orders(labels: Sequence[str], most: int) -> list[tuple[str, ...]]:
    """The L1s, rotated by even steps. With an order per L1, each stands once in every place."""
    count = min(most, len(labels))
    starts = (number * len(labels) // count for number in range(count))
    return [()] if labels == ANY_L1 else [(*labels[start:], *labels[:start]) for start in starts]


class Llm(Method[LlmOptions]):
    options_class = LlmOptions
    score_kind = "log-probability"

    def __init__(self, labels: Sequence[str], options: LlmOptions, context: Context | None = None) -> None:
        super().__init__(labels, options, context)
        if not options.name:
            raise InputError("The language model has no name. Write llm:NAME, or give llm name=NAME.")
        self.server = server_of(options.name)
        self._parser, self._orders = ReplyParser(self.labels), _orders(self.labels, options.orders)
        self._examples: list[tuple[str, str]] = []
        self._fields = {"reasoning_effort": options.reasoning_effort} if options.reasoning_effort else {}
        self._thinks = False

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

    def _question(self, text: str, order: Sequence[str]) -> Messages:
        """A model can be masked after it has picked its examples. A masked text gets masked examples."""
        examples = self._examples
        if examples and (MASK in re.findall(r"\w+", text) or mask(text) == text):
            examples = [(mask(example), label) for example, label in examples]
        return question(text, order, examples)

    def _note(self, key: str) -> str:
        return f"{self.options.name} {WORDS['notes'][key]}"

    def _ask(self, text: str, messages: Messages, more_tokens: int = 0) -> Reply:
        options = self.options
        if len(text) > options.max_characters:
            return Reply(end="too long")
        tokens = max(options.reply_tokens, options.thinking_tokens if self._thinks else 0) + more_tokens
        reply = self.server.ask(messages, tokens, options.timeout, self._fields, options.system_role)
        if reply.end == "too long" and len(text) < _SHORTEST_PIECE:
            raise InputError(self._note("too long"))
        is_unfinished = reply.end == "cut off" and not (more_tokens or self._parser.shares(reply).any())
        if is_unfinished and tokens < options.thinking_tokens:
            self._thinks = True
            self.server.say_once(self._note("thinks"))
            return self._ask(text, messages)
        return reply

    def _weights(self, text: str, order: Sequence[str]) -> tuple[np.ndarray, bool]:
        """Each L1's share of the text's characters, and whether the server refused a piece of the text."""
        messages = self._question(text, order)
        key = digest([VERSION, self.server.digest, self._fields, self.options.system_role, messages])
        path = cache_folder("replies") / f"{key}.json"
        try:
            shares, has_probabilities = json.loads(path.read_bytes())
            self.server.count(cached=1)
        except (FileNotFoundError, ValueError):
            if (reply := self._ask(text, messages)).end == "too long":
                weights, refused = zip(*(self._weights(half, order) for half in _halves(text)), strict=True)
                return np.sum(weights, axis=0), any(refused)
            if not (shares := self._parser.shares(reply)).any():
                self.server.say_once(self._note(reply.end))
                return shares, reply.end == "refused"
            has_probabilities = any(alternatives for _, alternatives in reply.tokens)
            with new_file(path) as partial:  # a reply may quote the text, so none of its words is stored
                partial.write_text(json.dumps([shares.tolist(), has_probabilities]), encoding="ascii")
        if not has_probabilities:
            self.server.say_once(self._note("no_probabilities"))
        return np.array(shares) * len(text), False

    def _ask_each(self, ask: Callable[[str, T], R], pairs: Iterable[tuple[str, T]]) -> dict[tuple[str, T], R]:
        """Ask about several pairs at once. The pool's threads are daemons, so no request delays Ctrl+C."""
        if not (distinct := [*dict.fromkeys(pairs)]):
            return {}
        server, found = self.server, dict[tuple[str, T], R]()
        server.say_once(server.destination, logging.INFO if server.is_local else logging.WARNING)
        threads = ThreadPool(min(self.options.parallel, len(distinct)))
        try:
            answers = threads.imap_unordered(lambda pair: (pair, ask(*pair)), distinct)
            for done in track(range(len(distinct)), "Asking"):
                while len(found) == done:
                    try:
                        found.update([answers.next(_PATIENCE)])
                    except multiprocessing.TimeoutError:
                        log.info(f"Waiting for {server.name}, after {done:,} of {len(distinct):,} requests.")
        finally:
            threads.terminate()
            log.info("%s", server.usage())
        return found

    def score(self, texts: Sequence[str]) -> PieceScores:
        say_cost(self.options, map(len, texts), self.labels)
        found = self._ask_each(self._weights, product(texts, self._orders))
        scores, refused = np.zeros((len(texts), len(self.labels))), set()  # zeros stand for no answer
        for row, text in enumerate(texts):
            each, refusals = zip(*(found[text, order] for order in self._orders), strict=True)
            if np.ptp(weights := np.sum(each, axis=0)):
                scores[row] = np.log(np.maximum(weights / weights.sum(), _UNSEEN))
            elif any(refusals):
                refused.add(row)
        return PieceScores(scores, np.arange(len(texts)), np.ones(len(texts), dtype=np.int64), refused)

    def reasons(self, answers: Sequence[tuple[str, str]]) -> list[str]:
        """What the model says speaks for the L1 beside each text. Of a long text, it sees the first piece."""

        def ask(text: str, label: str) -> str:
            reply = self._ask(text, follow_up(self._question(text, self._orders[0]), label), _REASON_TOKENS)
            if reply.end == "too long":
                return ask(_halves(text)[0], label)
            return "" if self._thinks and reply.end == "cut off" else without_thoughts(reply.text).strip()

        found = self._ask_each(ask, answers)
        return [found[answer] for answer in answers]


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

    def save(self, folder: Path) -> None:
        raise InputError("llm:NAME has learnt nothing to save. Use it by that name, or train --method llm.")


def is_llm(model: object) -> TypeGuard[str]:
    return isinstance(model, str) and model.startswith(PREFIX) and not Path(model).is_dir()


def _llm_options(options: Any) -> list[LlmOptions]:
    return [part for part in all_options(options) if isinstance(part, LlmOptions)]


def llm_names(options: Any) -> list[str]:
    """The models that a method with these options asks, itself or through a stack's members."""
    return [*dict.fromkeys(part.name for part in _llm_options(options))]


def server_digests(options: Any) -> list[str] | None:
    """What must stay the same of any servers, if a run with these options is to go on."""
    return [server_of(name).digest for name in llm_names(options)] or None


def say_cost(options: Any, lengths: Iterable[int], labels: Sequence[str]) -> None:
    """Tell what asking about texts of these lengths takes, if it is more than the run has told of before."""
    for part in _llm_options(options):
        server, sizes, orders = server_of(part.name), [*lengths], len(_orders(labels, part.orders))
        requests = orders * sum(-(-size // part.max_characters) for size in sizes)
        # A token is about four characters, and a word with its space six.
        frame = len(str(question("", (), ()))) + 6 * part.examples * part.example_words * len(labels)
        if requests > max(server.foretold, _MANY_REQUESTS):
            server.foretold, tokens = requests, round((orders * sum(sizes) + requests * frame) / 4, -3)
            log.info(
                f"{len(sizes):,} texts take about {requests:,} requests and {tokens:,.0f} prompt tokens on "
                f"{part.name}, less what is cached. A reasoning model's thoughts come on top."
            )


def must_mask(options: Any) -> bool:
    """Whether a method with these options would otherwise send names to another host unasked."""
    return not all(part.send_names or server_of(part.name).is_local for part in _llm_options(options))


def check_no_examples(options: Any) -> None:
    if any(part.examples for part in _llm_options(options)):
        raise InputError(
            "A model with examples in its prompt cannot be saved, since a saved model holds no corpus text. "
            "Measure it with cv or a recipe, keep it in memory from Python, or set examples=0."
        )
