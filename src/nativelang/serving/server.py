"""One server for the JSON service and the page."""

import errno
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import uvicorn

from nativelang.core.errors import InputError
from nativelang.serving.answers import ReadyModels, Served
from nativelang.serving.service import RequireToken, build_service

_USUAL_PORTS = range(7860, 7960)
_SECONDS_TO_FINISH = 5  # for the requests in hand; an open page would otherwise keep the server for good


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
            RequireToken(app, token) if token else app,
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
        yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
