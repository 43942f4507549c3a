"""The server: its token, the routes and limits of the JSON service, and the page beside them."""

import asyncio
import base64
import errno
import json
import os
import secrets
import socket
import time
import tomllib
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi_offline import FastAPIOffline
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from nativelang.core import InputError, log
from nativelang.core.limits import MAX_CHARACTERS, MAX_REQUEST_BYTES, MAX_REQUEST_TEXTS
from nativelang.core.options import checkpoints
from nativelang.core.version import VERSION
from nativelang.identifier import Identifier
from nativelang.serving.answers import MODEL_LOCK, ReadyModels, Served
from nativelang.serving.query import ModelFailure, Query, answer_query

_USUAL_PORTS = range(7860, 7960)
_SECONDS_TO_FINISH = 5  # for the requests in hand; an open page would otherwise keep the server for good
_ACCEPTED_AT_ONCE = 4  # more could use up the files before `Connection` has counted them
_WARMING_TEXTS = 1200  # more text than an n-gram model reads before it starts Numba
_NO_TOKEN = (
    "The token is missing or wrong. In a browser, give it as the password, with any user name. "
    "From a program, send the header Authorization: Bearer TOKEN."
)
_EXAMPLE = {"texts": ["I am agree with you, because the people is thinking that it depends of the weather."]}
LIMITS = {
    "body_bytes": MAX_REQUEST_BYTES,
    "body_seconds": 30,  # or a few stalled clients would fill the queue
    "idle_seconds": 10,  # to send a request's headers
    "connections": min(os.sysconf("SC_OPEN_MAX") * 2 // 3, 500) if os.name == "posix" else 500,
    "texts": MAX_REQUEST_TEXTS,
    "text_characters": MAX_CHARACTERS,
    "queue": 64,  # requests that are arriving, waiting or being answered
}


class Connection(H11Protocol):
    """uvicorn times a connection only from a reply to the next byte, and never refuses to open one."""

    _body_parts = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.opened = time.monotonic()
        self._watch(None)
        if len(self.connections) > LIMITS["connections"]:
            everyone: set[Any] = self.connections
            oldest = min(filter(Connection._awaits_client, everyone), key=lambda one: one.opened)
            everyone.remove(oldest)
            oldest.transport.abort()

    def data_received(self, data: bytes) -> None:
        self._body_parts += self._has_request()
        super().data_received(data)

    def _has_request(self) -> bool:
        return bool(self.cycle and not self.cycle.response_complete)

    def _awaits_client(self) -> bool:
        return not self._has_request() or self.cycle.more_body or self.flow.write_paused

    def _watch(self, before: object) -> None:
        """Close the connection if it is the client's turn, and nothing has moved since the last look."""
        now = self.cycle, self._awaits_client(), self._body_parts, self.transport.get_write_buffer_size()
        if now == before and self._awaits_client():
            self.transport.abort()
        elif self in self.connections:
            seconds = LIMITS["body_seconds" if self._has_request() else "idle_seconds"]
            self.loop.call_later(seconds, self._watch, now)


def _sent_token(authorization: str) -> bytes:
    """A program's bearer token, or the password that a browser asked for."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""


@dataclass
class Gate:
    """Asks for the token, if there is one, and refuses the requests that a shutdown cuts off."""

    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if self.token and scope["type"] != "lifespan" and scope["path"] != "/health":
            offered = _sent_token(Headers(scope=scope).get("authorization", ""))
            if not secrets.compare_digest(offered, self.token.encode()):
                challenge = {"WWW-Authenticate": 'Basic realm="nativelang", charset="UTF-8"'}
                answer = JSONResponse({"detail": _NO_TOKEN}, 401, challenge)
        try:
            with suppress(ClientDisconnect):  # Gradio would log a traceback for each upload that is cut off
                await answer(scope, receive, send)
        except asyncio.CancelledError:
            refusal = JSONResponse({"detail": "The server is stopping. Send the request again."}, 503)
            with suppress(RuntimeError):  # a reply has begun, as a page's stream of events has
                await refusal(scope, receive, send)


async def _read_body(request: Request) -> bytes:
    """Read the body in chunks, so that a request which is refused costs no memory."""
    # A page of another site can post any other type to this machine without the browser asking first.
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
    most, body = LIMITS["body_bytes"], bytearray()
    too_large = f"The body is over {most:,} bytes. Send fewer texts at a time."
    if int(request.headers.get("content-length", 0)) > most:
        raise HTTPException(413, too_large)
    try:
        async with asyncio.timeout(LIMITS["body_seconds"]):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise HTTPException(413, too_large)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive in {LIMITS['body_seconds']} seconds.") from None
    return bytes(body)


def _parse_query(body: bytes) -> dict[str, Any]:
    try:
        query = json.loads(body)
    except (ValueError, RecursionError):
        query = None
    if not isinstance(query, dict):
        raise HTTPException(422, 'The body is not a JSON object. Send it as in {"texts": ["..."]}.')
    if isinstance(query.get("texts"), list) and len(query["texts"]) > LIMITS["texts"]:
        raise HTTPException(413, f"There are over {LIMITS['texts']:,} texts. Send fewer at a time.")
    return query


def _answer(served: Served, body: bytes) -> str:
    query = _parse_query(body)
    try:
        with MODEL_LOCK:
            return json.dumps({"predictions": answer_query(served.identifier, served.settings, query)})
    except (InputError, ModelFailure) as error:
        raise HTTPException(422 if isinstance(error, InputError) else 502, str(error)) from None
    except Exception as error:
        # Its message is left out, since that may quote a text.
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("A request failed with %s, at:\n%s", type(error).__name__, frames)
        raise HTTPException(500, "The request failed. The server's log says where.") from None


def warm_up(identifier: Identifier) -> None:
    """Load and compile now whatever the first requests would wait for."""
    if not identifier.destinations:
        predict = partial(identifier.predict, min_words=1, min_confidence=0, any_language=True)
        predict(_EXAMPLE["texts"] * (1 if checkpoints(identifier.method.options) else _WARMING_TEXTS))
        predict(_EXAMPLE["texts"], explain=True)


def build_service(served: Served | None) -> FastAPI:
    """`served` is None where each visitor of the page chooses a model."""
    app = FastAPIOffline(title="nativelang", version=VERSION, redoc_url=None)
    turn, queued = asyncio.Lock(), 0

    def chosen() -> Served:
        if served is None:
            raise HTTPException(404, "This server has no one model. Start it as: nativelang serve MODEL")
        return served

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, also while it is busy. It needs no token."""
        return {"status": "ok"}

    @app.get("/v1/model")
    async def model() -> dict[str, Any]:
        """The L1s that the model knows, the languages that it reads, its cautions, and the limits."""
        identifier = chosen().identifier
        about = {"labels": identifier.labels, "languages": identifier.languages}
        return about | {"method": identifier.method_name, "notes": chosen().output.notes, "limits": LIMITS}

    content = {"application/json": {"schema": Query.model_json_schema(), "example": _EXAMPLE}}
    described = tomllib.loads(Path(__file__).with_name("openapi.toml").read_text("utf-8"))

    @app.post("/v1/predict", openapi_extra=described | {"requestBody": {"content": content}})
    async def predict(request: Request) -> Response:
        """One prediction per text, in order."""
        nonlocal queued
        if queued >= LIMITS["queue"]:
            raise HTTPException(429, "The queue is full. Try again shortly.", {"Retry-After": "1"})
        queued += 1
        try:
            body = await _read_body(request)
            _parse_query(body)  # a refusal need not wait, and only the bytes are kept while the request does
            async with turn:
                if await request.is_disconnected():
                    return Response()
                reply = await run_in_threadpool(_answer, chosen(), body)
            return Response(reply, media_type="application/json")
        finally:
            queued -= 1

    return app


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for number in _USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((host, number), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot listen: {error.strerror}. Check --host and --port.") from error
    taken = f"Port {port} is not free" if port else "None of the usual ports is free"
    raise InputError(f"{taken}. Choose another with --port.")


@contextmanager
def serving(
    served: Served | ReadyModels,
    port: int | None = None,
    host: str = "127.0.0.1",
    token: str = "",
    page: bool = True,
) -> Iterator[str]:
    """Serve while the block runs, and yield the address."""
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        # Without this, a reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = build_service(served if isinstance(served, Served) else None)
        if page:
            from nativelang.serving.page import page_on

            stack.enter_context(page_on(app, served))
        config = uvicorn.Config(
            Gate(app, token),
            http=Connection,
            ws="none",
            backlog=_ACCEPTED_AT_ONCE,
            log_level="warning",
            access_log=False,  # a client may put a text in the address
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        server = uvicorn.Server(config)
        running = stack.enter_context(ThreadPoolExecutor(1)).submit(server.run, [listener])
        stack.callback(setattr, server, "should_exit", True)
        while not (server.started or running.done()):
            time.sleep(0.01)
        if running.done():
            running.result()
        listener.listen(socket.SOMAXCONN)  # asyncio took `backlog` for the length of the system's queue too
        yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
