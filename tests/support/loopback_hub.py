"""As much of the Hub's HTTP interface as the real clients need, on loopback and in memory.

It has private repositories, revisions and LFS uploads. It has no Xet, and runs no Space or endpoint.
"""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import RepoCard

USER = "tester"
TOKEN = "hf_loopback"
LICENCES = {"apache-2.0", "cc-by-4.0", "cc-by-sa-4.0", "cc-by-nc-4.0", "other", "unknown"}

_API = r"/api/(?P<kind>model|dataset|space)s/(?P<repo>[^/]+/[^/]+)"
_WEB = r"/(?:(?P<kind>dataset|space)s/)?(?P<repo>[^/]+/[^/]+?)"
_ROUTES = {
    "whoami": r"GET /api/whoami-v2",
    "create": r"POST /api/repos/create",
    "validate": r"POST /api/validate-yaml",
    "store": r"PUT /lfs/(?P<oid>\w+)",
    "settings": rf"PUT {_API}/settings",
    "preupload": rf"POST {_API}/preupload/main",
    "commit": rf"POST {_API}/commit/main",
    "info": rf"GET {_API}(?:/revision/(?P<revision>[^/]+))?",
    "tree": rf"GET {_API}/tree/(?P<revision>[^/]+)(?:/(?P<path>.*))?",
    "batch": rf"POST {_WEB}\.git/info/lfs/objects/batch",
    "resolve": rf"(?:GET|HEAD) {_WEB}/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
}
_WRITING = {"whoami", "create", "settings", "preupload", "commit", "batch"}


class Refusal(Exception):
    def __init__(self, status, code, **body):
        self.status, self.code, self.body = status, code, {"error": code, **body}


def _oid(content):
    return hashlib.sha1(content).hexdigest()


@dataclass
class Repository:
    private: bool
    revisions: dict[str, dict[str, bytes]] = field(default_factory=dict)

    def commit(self, files):
        self.head = _oid(
            repr((len(self.revisions), {name: _oid(file) for name, file in files.items()})).encode()
        )
        self.revisions[self.head] = files

    @property
    def files(self):
        return self.revisions[self.head]

    def unpack(self, folder):
        """The files as a host would get them."""
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.extra = {}
        try:
            status, content = 200, self.route()
        except Refusal as refusal:
            status, content, self.extra = refusal.status, refusal.body, {"X-Error-Code": refusal.code}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **self.extra,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def route(self):
        line = f"{self.command} {urlsplit(self.path).path}"
        self.server.requests.append(line)
        known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        name, match = next(
            ((n, m) for n, route in _ROUTES.items() if (m := re.fullmatch(route, line))), (None, None)
        )
        if match is None:
            raise Refusal(404, "NoSuchRoute")
        if name in self.server.failing:
            raise Refusal(self.server.failing[name], "Planned failure")
        if name in _WRITING and not known:
            raise Refusal(401, "Invalid token")
        self.parts = {key: unquote(value) for key, value in match.groupdict().items() if value}
        if "repo" in self.parts:
            self.repo = self.server.repositories.get((self.parts.get("kind", "model"), self.parts["repo"]))
            if self.repo is None or (self.repo.private and not known):
                raise Refusal(404 if known else 401, "RepoNotFound")
            self.revision = self.parts.get("revision", "main").replace("main", self.repo.head)
            if self.revision not in self.repo.revisions:
                raise Refusal(404, "RevisionNotFound")
            self.files, self.extra = self.repo.revisions[self.revision], {"X-Repo-Commit": self.revision}
        return getattr(self, name)()

    def whoami(self):
        return {"name": USER, "type": "user"}

    def create(self):
        asked = json.loads(self.body)
        kind, name = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        url = f"{self.server.url}/{'' if kind == 'model' else f'{kind}s/'}{name}"
        if asked["organization"] != USER:
            raise Refusal(403, "No rights in this namespace")
        if (kind, name) in self.server.repositories:
            raise Refusal(409, "Already created", url=url)
        self.server.add(kind, name, private=asked.get("visibility") == "private")
        return {"url": url}

    def validate(self):
        licence = RepoCard(json.loads(self.body)["content"]).data.get("license")
        if licence and licence not in LICENCES:
            raise Refusal(400, "Invalid", errors=[{"message": f'"license" cannot be {licence}'}])
        return {}

    def settings(self):
        self.repo.private = json.loads(self.body)["visibility"] == "private"
        return {}

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {
            path: "lfs" if path.endswith((".safetensors", ".parquet", ".whl")) else "regular"
            for path in paths
        }
        return {
            "files": [{"path": p, "uploadMode": mode, "shouldIgnore": False} for p, mode in modes.items()]
        }

    def batch(self):
        objects = json.loads(self.body)["objects"]
        return {
            "objects": [
                o | {"actions": {"upload": {"href": f"{self.server.url}/lfs/{o['oid']}"}}} for o in objects
            ]
        }

    def store(self):
        self.server.large[hashlib.sha256(self.body).hexdigest()] = self.body
        return {}

    def commit(self):
        files = dict(self.files)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.server.large[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        self.repo.commit(files)
        url = f"{self.server.url}/{self.parts['repo']}/commit/{self.repo.head}"
        return {"commitUrl": url, "commitOid": self.repo.head}

    def info(self):
        siblings = [{"rfilename": name} for name in self.files]
        return {
            "id": self.parts["repo"],
            "sha": self.revision,
            "private": self.repo.private,
            "siblings": siblings,
        }

    def tree(self):
        prefix = f"{self.parts['path']}/" if "path" in self.parts else ""
        entries = {}
        for name, content in self.files.items():
            steps = name.removeprefix(prefix).split("/") if name.startswith(prefix) else []
            for depth in range(
                1, len(steps) + 1 if "recursive=true" in self.path.lower() else min(len(steps) + 1, 2)
            ):
                path, kind = prefix + "/".join(steps[:depth]), "file" if depth == len(steps) else "directory"
                entries[path] = {"type": kind, "path": path, "size": len(content), "oid": _oid(content)}
        if not entries:
            raise Refusal(404, "EntryNotFound")
        return list(entries.values())

    def resolve(self):
        if (content := self.files.get(self.parts["path"])) is None:
            raise Refusal(404, "EntryNotFound")
        self.extra["ETag"] = f'"{_oid(content)}"'
        return content


class LoopbackHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large, self.requests = {}, {}, []
        self.failing = {}  # a route's name, and the status that it answers with
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, kind, name, private=True, files=()):
        repository = self.repositories[kind, name] = Repository(private)
        repository.commit({".gitattributes": b"*.safetensors filter=lfs\n", **dict(files)})
        return repository

    def stop(self):
        self.shutdown()
        self.server_close()
