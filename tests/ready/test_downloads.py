"""Building `fce` and `pelic` from a loopback site, with invented text in the real downloads' layouts."""

import csv
import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest
from support.corpora import essay

from nativelang import Identifier, load_corpus
from nativelang.dataset_scripts.corpora.catalog import CORPORA
from nativelang.ready.catalog import MODELS, is_built
from nativelang.storage.cache import cache_folder

FCE_CODES = {
    "ca": "Catalan", "zh": "Chinese", "fr": "French", "de": "German", "el": "Greek", "it": "Italian",
    "ja": "Japanese", "ko": "Korean", "pl": "Polish", "pt": "Portuguese", "ru": "Russian", "es": "Spanish",
    "th": "Thai", "tr": "Turkish",
}  # fmt: skip
PELIC_COLUMNS = """answer_id anon_id L1 gender semester placement_test course_id level_id class_id question_id
version text_len text tokens tok_lem_POS"""
MEDIA = "/media/ELI-Data-Mining-Group/PELIC-dataset/master/PELIC_compiled.csv"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 182138668\n"


def bea_archive():
    """Four writers of each common L1 and one of two rare ones, each with two answers."""
    files = {f"json/fce.{split}.json": "" for split in ("train", "dev", "test")}
    writers = [(code, place) for code in FCE_CODES for place in range(4)] + [("sv", 0), ("nl", 0)]
    for number, (code, place) in enumerate(writers):
        split = ("train", "train", "dev", "test")[place]
        for question in (1, 3):
            text = f"Dear Sir,\n\n{essay(code, (number, question))}\n\nIt costs £{number}."
            answer = {"text": text, "age": "21-25", "q": str(question), "script-s": "31", "l1": code}
            answer |= {"edits": [[0, [[5, 8, "Madam", "RN"], [9, 9, None, "MP"]]]], "answer-s": "4.3"}
            answer["id"] = f"T{'E' if split == 'test' else 'R'}{number}*0100*2000*01"
            files[f"json/fce.{split}.json"] += json.dumps(answer, ensure_ascii=False) + "\n"
    files |= {f"m2/fce.{split}.gold.bea19.m2": "S Dear Sir ,\n\n" for split in ("train", "dev", "test")}
    files |= dict.fromkeys(("readme.txt", "licence.txt", "json_to_m2.py"), "No learner wrote this.")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"fce/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def pelic_table():
    """Each writer has two essays, a revision, a one-line exercise, a blank, and a passage that all copied."""
    csv.writer(table := io.StringIO()).writerow(PELIC_COLUMNS.split())
    labels = ["Arabic", "Chinese", "Korean", "Other"] * 4 + ["Turkish"]
    for number, label in enumerate(labels):
        first, second = (f'{essay(label, (number, n), 7)}\r\n\r\n"Yes", said ANON_NAME_0.' for n in (1, 2))
        answers = [(1, first), (2, f"{first} Revised."), (1, second), (1, "I go."), (1, "")]
        for question, (version, text) in enumerate([*answers, (1, essay("English", 0, 7))]):
            about = [f"ab{number}", label, "Female", "2006_fall", "", 149, 4, "g", question, version]
            # The longest essays' annotations are past the csv module's usual limit on a cell.
            tagged = [(word, word, "NN") for word in text.split()] * (1 if number else 200)
            csv.writer(table).writerow([6 * number + question, *about, 63, text, text.split(), tagged])
    return table.getvalue().encode()


FILES = {"fce": bea_archive(), "pelic": pelic_table()}


@pytest.fixture(autouse=True)
def small_corpora(tmp_path, monkeypatch, few_imitations):
    monkeypatch.setenv("NATIVELANG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setitem(vars(CORPORA["pelic"]), "sha256", hashlib.sha256(FILES["pelic"]).hexdigest())
    for name in FILES:
        monkeypatch.setitem(vars(MODELS[name]), "min_authors", 4)


@contextmanager
def site(monkeypatch, name, body, headers=(), status=200):
    """Answers at the real address's path. As GitHub does for a large file, PELIC's leads on to another."""
    path = urlsplit(CORPORA[name].url).path

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            moved = name == "pelic" and self.path == path
            self.send_response(302 if moved else status if self.path in (path, MEDIA) else 404)
            for header in [("Location", MEDIA)] if moved else headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"" if moved else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(f"NATIVELANG_{name.upper()}_URL", f"http://127.0.0.1:{server.server_port}{path}")
        yield
        server.shutdown()


# Some servers call a .tar.gz an encoded tar, which the client then unpacks on the way.
@pytest.mark.parametrize("headers", [[], [("Content-Encoding", "gzip")]], ids=["plain", "encoded"])
def test_fce_is_built_from_whole_scripts_of_all_three_splits(headers, monkeypatch, cli):
    with site(monkeypatch, "fce", FILES["fce"], headers):
        assert cli("models", "--build", "fce", "--accept-licence").code == 0
    model = Identifier.from_pretrained("fce")
    assert ", ".join(model.labels) == MODELS["fce"].labels
    assert (model.training["documents"], model.training["authors"]) == (dict.fromkeys(model.labels, 4), 56)
    assert model.predict(essay("el", "new", 10), min_confidence=0)[0].label == "Greek"
    script = load_corpus("fce:")["test"][0]["text"]
    assert (script.count("Dear Sir"), script.count("£"), "Madam" in script) == (2, 2, False)


def test_pelic_is_built_from_first_versions_of_essays_by_known_writers(monkeypatch, cli):
    with site(monkeypatch, "pelic", FILES["pelic"]):
        built = cli("models", "--build", "pelic", "--accept-licence")
    assert built.code == 0 and "--text-column" not in built.err
    model = Identifier.from_pretrained("pelic")
    assert model.training["documents"] == {"Arabic": 9, "Chinese": 8, "Korean": 8}  # one copy stays
    assert model.training["authors"] == 12
    assert model.predict(essay("Korean", "new", 10), min_confidence=0)[0].label == "Korean"


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("fce", (FILES["fce"][:-2000], [("Content-Length", len(FILES["fce"]))]), "Incomplete"),
        ("fce", (FILES["fce"][:-2000],), "whole archive"),  # cut off, with no length to show it
        ("fce", (b"<html>Accept our cookies</html>",), "whole archive"),
        ("fce", (b"",), "whole archive"),
        ("fce", (b"Down for repairs", [], 503), "503"),
        ("pelic", (FILES["pelic"][:-2000],), "SHA256"),
        ("pelic", (POINTER,), "SHA256"),
        ("pelic", (b"This repository is over its data quota.", [], 403), "403"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_download_is_not_kept_and_the_next_try_works(name, reply, cause, monkeypatch, cli):
    with site(monkeypatch, name, *reply):
        failed = cli("models", "--build", name, "--accept-licence")
    assert (failed.code, is_built(name)) == (2, False)
    assert cause in failed.err and f"--build {name}:PATH --accept-licence" in failed.err
    assert {path.suffix for path in cache_folder("downloads").iterdir()} <= {".lock"}
    with site(monkeypatch, name, FILES[name]):
        assert load_corpus(f"{name}:", accept_licence=True)["train"]
