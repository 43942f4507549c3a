"""A loopback site that stands in for those of FCE and PELIC."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler


@contextmanager
def corpus_site(folder, monkeypatch):
    """Serve `folder` to a new, empty cache, and yield the list of the paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NATIVELANG_FCE_URL", f"{address}/fce.tar.gz")
        monkeypatch.setenv("NATIVELANG_PELIC_URL", f"{address}/PELIC_compiled.csv")
        monkeypatch.setenv("NATIVELANG_CACHE", str(folder.with_name("cache")))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()
