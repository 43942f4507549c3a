"""What the model is asked, and how its reply becomes a share for each L1."""

import json
import math
import re
from collections.abc import Sequence

import numpy as np

from nativelang.core.labels import LANGUAGE_OF, SPELLINGS
from nativelang.llm.dialects import WORDS, Messages, Reply

ANY_L1 = sorted({*LANGUAGE_OF.values()})

_MARKUP = " \n*_`\"'"
# As tokens, these open a sentence far more often than Italian, Arabic, Indonesian or Norwegian.
_COMMON = ("", "a", "as", "i", "in", "it", "no")

# Servers read <|im_end|> or [INST] in a message as the end of its turn.
_ESCAPES = str.maketrans({"<": "\\u003c", "[": "\\u005b"})


def _turn(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content.encode(errors="replace").decode()}


def _text(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False).translate(_ESCAPES)
    return f"Text: {quoted}\n\nWhat is the writer's first language?"


def question(text: str, choices: Sequence[str], examples: Sequence[tuple[str, str]]) -> Messages:
    """With no choices, any L1 may be named. They come last, so that a server can reuse all before them."""
    messages = [_turn("system", WORDS["prompt"]["role"])]
    for example, label in examples:
        messages += [_turn("user", _text(example)), _turn("assistant", label)]
    among = f"Choose one of: {', '.join(choices)}." if choices else WORDS["prompt"]["any_l1"]
    return [*messages, _turn("user", f"{_text(text)} {among} Answer with its English name alone.")]


def follow_up(asked: Messages, label: str) -> Messages:
    return [*asked, _turn("assistant", label), _turn("user", WORDS["prompt"]["why"])]


def without_thoughts(text: str) -> str:
    """A reasoning model may think aloud before its answer, and be cut off while it does."""
    thoughts = re.match(WORDS["thoughts"], text)
    return text[thoughts.end() :] if thoughts else text


class ReplyParser:
    """Reads replies for one list of L1s. Farsi counts as Persian, and Mandarin as Chinese unless listed."""

    def __init__(self, labels: Sequence[str]) -> None:
        number = {label: place for place, label in enumerate(labels)}
        others = [*LANGUAGE_OF.items(), *(pair for pair in SPELLINGS.items() if len(pair[0]) > 3)]
        self._count = len(labels)
        self._numbers = {name: number[label] for name, label in others if label in number}
        self._numbers |= {label.lower(): place for label, place in number.items()}
        names = "|".join(map(re.escape, sorted(self._numbers, key=len, reverse=True)))
        # "Written in English", "not French" and "native language" name no L1.
        self._name = re.compile(
            rf"(?<!\bin )(?<!\bthis )(?<!\bnot )(?<![^\W_])(?:{names})(?![^\W_]|(?<=native) lang)"
        )

    def _named(self, answer: str, is_whole: bool) -> re.Match[str] | None:
        """The L1 that stands alone on the first line, or else the only one in a whole answer.

        What is cut off may be a thought, since some models mark only the end of one.
        """
        found = [*self._name.finditer(answer)]
        first_line = answer.lstrip(_MARKUP).partition("\n")[0].strip(_MARKUP + ".")
        is_only = is_whole and len({self._numbers[one[0]] for one in found}) == 1
        return found[0] if found and (is_only or first_line in self._numbers) else None

    def _beginning_with(self, written: str) -> list[int]:
        if (start := written.lower().lstrip(_MARKUP)) in self._numbers:
            return [self._numbers[start]]
        fitting = {number for name, number in self._numbers.items() if name.startswith(start)}
        return [] if start in _COMMON else sorted(fitting)

    def shares(self, reply: Reply) -> np.ndarray:
        """They add up to 1, or are all 0 if no L1 is named. In plain text, the named L1 has it all.

        At each token of the name, the L1s that another token would have begun share that token's chance.
        """
        shares, answer = np.zeros(self._count), without_thoughts(reply.text).lower()
        if reply.end in ("refused", "failed") or not (name := self._named(answer, reply.end == "whole")):
            return shares
        # The tokens may begin with thoughts that the server keeps out of the text.
        ahead = "".join(token for token, _ in reply.tokens).lower().rfind(answer[: name.end()])
        chance, written, end = 1.0, "", 0
        for token, alternatives in reply.tokens if ahead >= 0 else []:
            start, end = end, end + len(token)
            if end > ahead + name.start() and start < ahead + name.end():
                for other, logarithm in alternatives:
                    if other != token and (fitting := self._beginning_with(written + other)):
                        shares[fitting] += chance * math.exp(logarithm) / len(fitting)
                chance *= math.exp(max((own for other, own in alternatives if other == token), default=0))
                written += token
        shares[self._numbers[name[0]]] += max(chance, 1e-300)
        return shares / shares.sum()
