"""The user's chat server. Its address and key come from the environment alone, never from a saved model."""

import json
import logging
import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from nativelang.core.errors import InputError
from nativelang.core.extras import naming_extras
from nativelang.core.progress import log
from nativelang.core.version import VERSION
from nativelang.storage.cache import cache_folder, remove_expired
from nativelang.storage.files import new_file
from nativelang.storage.resuming import digest

Messages = list[dict[str, str]]

_RETRIES = 6  # the client waits as Retry-After asks, and otherwise longer each time
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
# The protocol has no code for this. These are the words of llama.cpp, vLLM and the hosted providers.
_TOO_LONG = re.compile(r"context[ _](?:size|length|window)|maximum model length|(?:prompt|input) is too long")
_RESUMABLE = "The replies so far are cached, so the same command goes on from there."


class Reply(NamedTuple):
    text: str
    # Each token with the log-probabilities of those that could have stood there. Empty for plain text.
    tokens: list[tuple[str, list[tuple[str, float]]]]
    cut_off: bool


class Answer(NamedTuple):
    """What a reply says of the L1s, with none of its words."""

    shares: list[float]
    has_probabilities: bool
    cut_off: bool


def _reply(choice: Any) -> Reply:
    tokens = [
        (place.token, [(one.token, one.logprob) for one in place.top_logprobs or []])
        for place in (choice.logprobs and choice.logprobs.content) or []
    ]
    return Reply(choice.message.content or "", tokens, choice.finish_reason == "length")


class Server:
    """One model on one server. Threads may share it."""

    def __init__(self, name: str, address: str, key: str) -> None:
        with naming_extras():
            import openai

        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError(
                f"No text was sent to {name}, because OPENAI_BASE_URL holds no address. Set it to a server "
                "that may read the texts, such as http://localhost:8080/v1."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has. Copy the key again.")
        self.name, self._key, self.is_local = name, key, parts.hostname in _THIS_MACHINE
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        # A redirect, or a proxy in front of a local server, would take the texts somewhere else.
        transport = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not self.is_local)
        self._client = openai.OpenAI(
            base_url=address, api_key=key or "none", max_retries=_RETRIES, http_client=transport
        )
        remove_expired()
        self._refused: set[str] = set()
        self._used, self._lock, self._said = Counter[str](), Lock(), set[str]()

    @property
    def destination(self) -> str:
        return f"The texts are sent to {self.name} at {self.address}."

    def say_once(self, note: str, level: int = logging.WARNING) -> None:
        with self._lock:
            if note not in self._said:
                self._said.add(note)
                log.log(level, "%s", note)

    def _count(self, **counts: int) -> None:
        with self._lock:
            self._used.update(counts)

    def usage(self) -> str:
        used = self._used
        uncounted = f", and no count for {used['uncounted']:,} of them" if used["uncounted"] else ""
        return (
            f"{self.name} so far: {used['requests']:,} request(s), with {used['prompt']:,} prompt tokens and "
            f"{used['reply']:,} reply tokens{uncounted}. {used['cached']:,} more came from the cache."
        )

    def ask_cached(
        self, messages: Messages, reply_tokens: int, read: Callable[[Reply], Answer]
    ) -> Answer | None:
        """Ask, unless the answer is cached. A reply may quote the text, so only `read(reply)` is stored."""
        key = digest([VERSION, self.address, self.name, messages, reply_tokens])
        path = cache_folder("replies") / f"{key}.json"
        with suppress(FileNotFoundError, ValueError):
            stored = json.loads(path.read_bytes())
            self._count(cached=1)
            return stored and Answer(*stored)
        reply = self.ask(messages, reply_tokens)
        answer = reply and read(reply)
        with new_file(path) as partial:
            partial.write_text(json.dumps(answer), encoding="ascii")
        return answer

    def ask(self, messages: Messages, reply_tokens: int) -> Reply | None:
        """None if the messages are past the model's context length."""
        import openai

        # Some models refuse these parameters by name, and older servers know only max_tokens.
        optional: dict[str, Any] = {"logprobs": True, "temperature": 0, "max_tokens": reply_tokens}
        sent = {name: value for name, value in optional.items() if name not in self._refused}
        if "logprobs" in sent:
            sent["top_logprobs"] = 20
        if "max_tokens" not in sent:
            sent["max_completion_tokens"] = reply_tokens
        create: Any = self._client.chat.completions.create
        try:
            completion = create(model=self.name, messages=messages, **sent)
            reply, usage = _reply(completion.choices[0]), completion.usage
        except openai.APIStatusError as error:
            said = error.message.lower() if error.status_code in (400, 403, 422) else ""
            if error.status_code == 413 or _TOO_LONG.search(said):
                return None
            if refused := {name for name in optional if name in sent and name in said}:
                self._refused.update(refused)
                return self.ask(messages, reply_tokens)
            # The client's own error is left out, since a server may quote the key in it.
            raise InputError(self._explain(error.status_code, error.message)) from None
        except openai.APIConnectionError:
            raise InputError(
                f"{self.address} does not answer. Start the server, or check OPENAI_BASE_URL. {_RESUMABLE}"
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InputError(
                f"{self.address} gave no chat completion. Check OPENAI_BASE_URL, which usually ends in /v1."
            ) from None
        prompt, written = (getattr(usage, f"{part}_tokens", None) or 0 for part in ("prompt", "completion"))
        self._count(requests=1, prompt=prompt, reply=written, uncounted=int(not prompt))
        return reply

    def _explain(self, status: int, message: str) -> str:
        if status in (401, 403):
            return f"{self.address} refused the key (HTTP {status}). Check OPENAI_API_KEY."
        said = " ".join((message.replace(self._key, "***") if self._key else message).split())[:300]
        busy = status == 429 or status >= 500
        remedy = "Try later, or with parallel=1." if busy else "Check the model's name and OPENAI_BASE_URL."
        return (
            f"{self.address} gave no answer from {self.name} (HTTP {status}: {said}). {remedy} {_RESUMABLE}"
        )


_shared = cache(Server)


def server_of(name: str) -> Server:
    """All the folds and members of a run share one, so its count of tokens is the run's."""
    return _shared(name, os.getenv("OPENAI_BASE_URL", "").strip(), os.getenv("OPENAI_API_KEY", "").strip())


def is_elsewhere() -> bool:
    """Whether the server is on another host."""
    try:
        return urlsplit(os.environ.get("OPENAI_BASE_URL", "").strip()).hostname not in (None, *_THIS_MACHINE)
    except ValueError:  # no text is sent to such an address
        return False
