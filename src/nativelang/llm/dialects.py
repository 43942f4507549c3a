"""How servers differ: what they accept, the shapes of their replies, and what their errors mean."""

import re
import tomllib
from collections.abc import Collection, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

Messages = list[dict[str, str]]

WORDS = tomllib.loads(files("nativelang.llm").joinpath("dialects.toml").read_text(encoding="utf-8"))


class Reply(NamedTuple):
    text: str = ""
    # Each token with the log-probabilities of those that could have stood there. Empty for plain text.
    tokens: Sequence[tuple[str, list[tuple[str, float]]]] = ()
    end: str = "whole"  # or one of the `ends` in WORDS
    read: int = 0  # tokens, or 0 if the server does not count them
    written: int = 0
    from_ollama: bool = False


def request(messages: Messages, tokens: int, fields: dict[str, Any], lacks: set[str]) -> dict[str, Any]:
    """The body of a request, without the parts that the server `lacks`. A field of None is left out."""
    if "system" in lacks:
        role, first, *rest = messages
        messages = [first | {"content": f"{role['content']}\n\n{first['content']}"}, *rest]
    body: dict[str, Any] = {"max_completion_tokens" if "max_tokens" in lacks else "max_tokens": tokens}
    if "temperature" not in lacks:
        body["temperature"] = 0
    if "logprobs" not in lacks:
        body |= {"logprobs": True, "top_logprobs": 5 if "top_logprobs" in lacks else 20}
    body |= {**fields, "messages": messages, "stream": None}
    return {key: value for key, value in body.items() if value is not None}


def _chances(alternatives: list[dict[str, Any]]) -> list[tuple[str, float]]:
    """Without null, and without NaN, which fails every comparison."""
    pairs = ((one["token"], one.get("logprob")) for one in alternatives)
    return [(token, number) for token, number in pairs if isinstance(number, int | float) and number <= 0]


def read_reply(completion: Any) -> Reply:
    """A content filter may leave out the message, or all but the count of tokens."""
    usage = completion.get("usage") or {}
    choice = (completion.get("choices") or [{}])[0] if usage else completion["choices"][0]
    message, places = choice.get("message") or {}, (choice.get("logprobs") or {}).get("content") or []
    if not isinstance(text := message.get("content") or "", str):  # Mistral's parts, with its thoughts
        text = "".join(part["text"] for part in text if part["type"] == "text")
    tokens = [(place["token"], _chances(place.get("top_logprobs") or [])) for place in places]
    end = meaning("ends", choice.get("finish_reason") or "")
    end = end or ("whole" if message and not message.get("refusal") else "refused")
    read, written = (usage.get(f"{part}_tokens") or 0 for part in ("prompt", "completion"))
    return Reply(text, tokens, end, read, written, completion.get("system_fingerprint") == "fp_ollama")


def find(pattern: str, said: str) -> re.Match[str] | None:
    return re.search(pattern, said[:5000], re.IGNORECASE | re.DOTALL)


def meaning(table: str, said: str, but: Collection[str] = ()) -> str | None:
    """The first key in this table of WORDS whose pattern fits what the server said."""
    return next(
        (key for key, pattern in WORDS[table].items() if key not in but and find(pattern, said)), None
    )
