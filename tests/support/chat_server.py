"""A chat server on loopback, which answers as a test tells it to."""

import json
import math
import re
import shutil
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.dummy import DummyProcess
from typing import NamedTuple

import pytest

from nativelang.llm.server import _shared
from nativelang.storage.cache import cache_folder


class Request(NamedTuple):
    path: str
    key: str
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        last = [one["content"] for one in self.body["messages"] if "Text: " in one["content"]][-1]
        return json.JSONDecoder().raw_decode(last.partition("Text: ")[2])[0]

    @property
    def choices(self):
        listed = re.search(r"Choose one of: (.*)\. Answer", self.prompt)
        return listed[1].split(", ") if listed else []


def refusal(status, message="no", **headers):
    return status, {"error": {"message": message}}, {"Retry-After": "0.001"} | headers


def completion(answer, read=100, **changes):
    """`answer` is plain text, or the chance of each one-token reply. `changes` are to its choice."""
    text, logprobs = answer, None
    if isinstance(answer, dict):
        text = max(answer, key=answer.get)
        tops = [{"token": token, "logprob": math.log(chance)} for token, chance in answer.items()]
        logprobs = {"content": [{"token": text, "logprob": math.log(answer[text]), "top_logprobs": tops}]}
    choice = {
        "message": {"role": "assistant", "content": text},
        "logprobs": logprobs,
        "finish_reason": "stop",
    }
    usage = {"prompt_tokens": read, "completion_tokens": 2}
    return 200, {"choices": [choice | changes], "usage": usage}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request := Request(self.path, self.headers["Authorization"], body))
        answer = self.server.answer(request)
        status, content, headers = answer if isinstance(answer, tuple) else completion(answer)
        with suppress(ConnectionError):  # the client may have stopped waiting
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


def by_length(request):
    """An arbitrary answer that does not depend on the order of the L1s."""
    names = sorted(request.choices)
    return {name: 0.5 if name == names[len(request.text) % len(names)] else 0.02 for name in names}


@contextmanager
def chat_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests = by_length, []
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def _chat_server():
    with chat_server() as server:
        yield server


@pytest.fixture
def chat(_chat_server, monkeypatch):
    """Set `chat.answer` to a function of a Request. `chat.requests` has all that came. No reply is cached."""
    _chat_server.answer, _chat_server.requests = by_length, []
    monkeypatch.setenv("OPENAI_BASE_URL", _chat_server.address)
    for name in ("OPENAI_API_KEY", "NATIVELANG_LLM_FIELDS"):
        monkeypatch.delenv(name, raising=False)
    shutil.rmtree(cache_folder("replies"))
    _shared.cache_clear()
    before = {*threading.enumerate()}
    yield _chat_server
    # A run that fails leaves its last requests under way, and they must not reach the next test.
    for thread in {*threading.enumerate()} - before:
        if isinstance(thread, DummyProcess):
            thread.join(20)
