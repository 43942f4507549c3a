"""The user's chat server. All that says where a text goes is from the environment, not a saved model."""

import json
import logging
import os
import re
import time
from collections import Counter
from functools import cache, partial
from threading import Lock
from urllib.parse import parse_qsl, unquote, urlsplit

from nativelang.core import InputError, log
from nativelang.core.extras import naming_extras
from nativelang.llm.dialects import WORDS, Messages, Reply, find, meaning, read_reply, request
from nativelang.storage.cache import remove_expired
from nativelang.storage.resuming import digest

_RETRIES = 6
_LONGEST_WAIT = 120  # seconds
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_KEY", "NATIVELANG_LLM_FIELDS")
_RESUMABLE = "The answers so far are cached, so the same command goes on from there."


class Server:
    """One model on one server. Threads may share it."""

    def __init__(self, name: str, address: str, key: str, fields: str) -> None:
        with naming_extras():
            import openai

        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        # A slash in a password would make the user's name the host, and the rest of it the path.
        if not usable or address.count("@") > parts.netloc.count("@"):
            raise InputError(
                f"No text was sent to {name}, because OPENAI_BASE_URL holds no address. Set it to a server "
                "that may read the texts, such as http://localhost:8080/v1. Percent-encode any password."
            )
        if not (key.isascii() and key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has. Copy the key again.")
        try:
            self._fields = {**json.loads(fields or "{}")}
        except (TypeError, ValueError):
            raise InputError('NATIVELANG_LLM_FIELDS is no JSON object. Write it as {"seed": 1}.') from None
        self.name, self.is_local, query = name, parts.hostname in _THIS_MACHINE, dict(parse_qsl(parts.query))
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self.destination = f"The texts are sent to {name} at {self.address}."
        self.digest = digest([self.address, name, query, self._fields])  # of all that decides its answers
        password = unquote(parts.password or "")
        secrets = [re.escape(secret) for secret in (key, password, *query.values()) if len(secret) > 3]
        self._secret = re.compile("|".join([r"(?s:(?<=^HTTP 401: ).*)", *secrets]))  # a 401 may quote a part
        login = (unquote(parts.username), password) if parts.username else None
        # A redirect, or a proxy in front of a local server, would take the texts somewhere else.
        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not self.is_local, auth=login)
        # The client's own retries would miss a wait that the body asks for, and repeat each time-out.
        self._client = openai.OpenAI(
            base_url=self.address, api_key=key or "none", default_query=query, max_retries=0, http_client=http
        )
        remove_expired()
        self._unsupported: set[str] = set()
        self._used, self._lock, self._said = Counter[str](), Lock(), set[str]()
        self.foretold = 0  # the requests that the user has been told to expect
        self._fitting = 0  # the characters of the longest chat that is known to be read whole

    def say_once(self, note: str, level: int = logging.WARNING) -> None:
        with self._lock:
            if note not in self._said:
                self._said.add(note)
                log.log(level, "%s", note)

    def count(self, **counts: int) -> None:
        with self._lock:
            self._used.update(counts)

    def usage(self) -> str:
        used = self._used
        uncounted = f", and no count for {used['uncounted']:,} of them" if used["uncounted"] else ""
        return (
            f"{self.name} so far: {used['requests']:,} request(s), with {used['prompt']:,} prompt tokens and "
            f"{used['reply']:,} reply tokens{uncounted}. {used['cached']:,} more came from the cache."
        )

    def ask(self, messages: Messages, tokens: int, timeout: float, fields: dict, system: bool) -> Reply:
        """The reply, which may be a refusal of this text. A fault that any text would meet is raised."""
        reply, size = self._send(messages, tokens, timeout, fields, system), len(str(messages))
        # Ollama drops the earliest turns in silence. If it has, it counts as many tokens without the first.
        if reply.from_ollama and len(messages) > 2 and size > self._fitting:
            if self._send([messages[0], *messages[2:]], 1, timeout, fields, system).read >= reply.read:
                return Reply(end="too long")
            self._fitting = size
        return reply

    def _send(self, messages: Messages, tokens: int, timeout: float, fields: dict, system: bool) -> Reply:
        import openai

        post = partial(self._client.post, "chat/completions", cast_to=str, options={"timeout": timeout})
        retries = 0
        while True:
            lacks = self._unsupported | (set() if system else {"system"})
            body = request(messages, tokens, self._fields | fields | {"model": self.name}, lacks)
            try:
                reply = read_reply(json.loads(post(body=body)))
                self.count(requests=1, prompt=reply.read, reply=reply.written, uncounted=int(not reply.read))
                return reply
            except openai.APIStatusError as error:
                said = f"HTTP {error.status_code}: {error.response.text}"
                if end := meaning("ends", said):
                    return Reply(end=end)
                if find(WORDS["objection"], said) and (part := meaning("parts", said, but=lacks)):
                    self._unsupported.add(part)
                    continue
                shown = " ".join(self._secret.sub("***", said).split())[:400]
                if self._used.total() and find(WORDS["about_text"], said):
                    self.say_once(f"{self.name} did not accept a text ({shown}).")
                    return Reply(end="refused")
                asked = find(WORDS["wait"], f"Retry {error.response.headers.get('retry-after')}s {said}")
                wait = (float(asked[1]) if asked else 2**retries) if find(WORDS["busy"], said) else None
                fault = f"gave no answer from {self.name} ({shown}). {meaning('remedies', said)}"
            except openai.APITimeoutError:
                wait = None if retries else 0
                fault = f"did not answer in {timeout:g} seconds. Raise timeout, or lower parallel."
            except openai.APIConnectionError:
                wait, fault = 2**retries / 4, "does not answer. Start the server, or check OPENAI_BASE_URL."
            except (AttributeError, LookupError, TypeError, ValueError):
                wait, fault = None, "gave no chat completion. OPENAI_BASE_URL should usually end in /v1."
            if wait is None or wait > _LONGEST_WAIT or retries == _RETRIES:
                raise InputError(f"{self.address} {fault} {_RESUMABLE}")
            time.sleep(wait)
            retries += 1


_shared = cache(Server)


def server_of(name: str) -> Server:
    """All the folds and members of a run share one, so its count of tokens is the run's."""
    return _shared(name, *(os.getenv(variable, "").strip() for variable in _VARIABLES))
