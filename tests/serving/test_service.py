"""The JSON service, over real connections on loopback."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager, suppress
from threading import Event, Timer

import httpx
import pytest

from nativelang import Identifier, InputError
from nativelang.answers.verdict import PredictSettings
from nativelang.serving import server
from nativelang.serving.answers import MODEL_LOCK, Served
from nativelang.serving.server import LIMITS, serving, warm_up

JSON = {"Content-Type": "application/json"}
SECRET = "my neighbour Ximena keeps seven zebras"


@pytest.fixture(scope="module")
def served(ngram_model):
    return Served(Identifier.from_pretrained(ngram_model))


@contextmanager
def client_of(served, **settings):
    with (
        serving(served, 0, **{"page": False} | settings) as address,
        httpx.Client(base_url=address, trust_env=False, verify=False, timeout=120) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client(served):
    with client_of(served) as client:
        yield client


def test_the_predictions_are_the_rows_that_predict_writes(client, cli, ngram_model, new_learners):
    texts = [*new_learners[:2]["text"], "Too short.", ""]
    flags = ["--coverage", 0.9, "--explain", *(word for text in texts for word in ("--text", text))]
    expected = [*map(json.loads, cli("predict", ngram_model, *flags).out.splitlines())]
    reply = client.post("/v1/predict", json={"texts": texts, "coverage": 0.9, "explain": True})
    assert reply.json() == {"predictions": expected}
    assert [row["status"] for row in expected] == ["ok", "ok", "too_short", "empty"]


def test_ids_and_texts_with_half_an_emoji_come_back(client, new_learners):
    body = json.dumps({"texts": [new_learners[0]["text"] + " \ud83d", None], "ids": ["\ud83d", 7]})
    rows = client.post("/v1/predict", content=body, headers=JSON).json()["predictions"]
    assert [(row["id"], row["status"]) for row in rows] == [("\ud83d", "ok"), (7, "empty")]


def test_the_servers_flags_are_defaults_that_a_request_can_replace(served, new_learners):
    with client_of(Served(served.identifier, PredictSettings(min_words=5000))) as client:
        for given, status in (({}, "too_short"), ({"min_words": 5}, "ok")):
            reply = client.post("/v1/predict", json={"texts": new_learners[:1]["text"], **given})
            assert reply.json()["predictions"][0]["status"] == status


def test_it_describes_the_model_and_itself_without_another_host(client, served):
    model = client.get("/v1/model").json()
    assert (model["labels"], model["languages"]) == (served.identifier.labels, ["English"])
    assert model["limits"] == LIMITS
    assert set(client.get("/openapi.json").json()["paths"]) == {"/health", "/v1/model", "/v1/predict"}
    files = re.findall(r'(?:src|href)="(.*?)"', client.get("/docs").text)
    assert files and all(re.match(r"/\w", name) and client.get(name).is_success for name in files)


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (f'{{"texts": ["{SECRET}"', 422, "not a JSON object"),
        ("[" * 100_000, 422, "not a JSON object"),
        (b"\xff\xfe\xfd", 422, "not a JSON object"),
        ("{}", 422, "texts: Field required"),
        (f'{{"texts": "{SECRET}"}}', 422, "texts: Input should be a valid list"),
        ('{"texts": ["a", 3]}', 422, "texts.1: Input should be a valid string"),
        ('{"texts": [], "min_word": 3}', 422, "Did you mean 'min_words'"),
        ('{"texts": [], "coverage": NaN}', 422, "coverage: "),
        ('{"texts": [], "prior": {"\\ud83d": "half"}}', 422, "prior."),
        ('{"texts": [], "candidates": ["\\ud83d", "French"]}', 422, "French"),
        (json.dumps({"texts": [], "x" * 3_000_000: 1}), 422, "Choose from"),
        (json.dumps({"texts": ["a"], "candidates": ["x" * 100_000, "French"]}), 422, "French"),
        (json.dumps({"texts": [], "prior": {"x" * 100_000: "half"}}), 422, "valid number"),
        ('{"texts": ["a"], "ids": []}', 422, "0 ids for 1 texts"),
        (json.dumps({"texts": [""] * (LIMITS["texts"] + 1)}), 413, "over 1,000 texts"),
        (iter([b" " * 2**20] * 5), 413, "body is over"),  # with no length declared
    ],
    ids=lambda value: ascii(value)[:30] if isinstance(value, str | bytes) else "",
)
def test_a_bad_request_is_told_why_and_its_text_is_not_quoted(client, body, status, message):
    reply = client.post("/v1/predict", content=body, headers=JSON)
    assert reply.status_code == status
    assert message in reply.json()["detail"] and SECRET not in reply.text and len(reply.text) < 1000


def test_a_form_that_any_web_page_could_post_is_refused(client):
    reply = client.post("/v1/predict", content='{"texts": []}', headers={"Content-Type": "text/plain"})
    assert reply.status_code == 415


@pytest.mark.parametrize(("length", "status"), [(LIMITS["body_bytes"] + 1, 413), (100, 408)])
def test_a_body_that_is_too_large_or_stalls_is_not_waited_for(client, monkeypatch, length, status):
    monkeypatch.setitem(LIMITS, "body_seconds", 0.05)
    with closing(http.client.HTTPConnection(client.base_url.host, client.base_url.port)) as connection:
        connection.request("POST", "/v1/predict", headers=JSON | {"Content-Length": str(length)})
        assert connection.getresponse().status == status


def test_a_full_queue_refuses_at_once_and_the_rest_are_answered(client, monkeypatch):
    monkeypatch.setitem(LIMITS, "queue", 3)
    with ThreadPoolExecutor(4) as pool:
        with MODEL_LOCK:  # the model is busy
            sent = [pool.submit(client.post, "/v1/predict", json={"texts": ["a"]}) for _ in range(4)]
            refusal = next(as_completed(sent)).result()
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
            assert client.get("/health").json() == {"status": "ok"}
        assert sorted(one.result().status_code for one in sent) == [200, 200, 200, 429]
    assert client.post("/v1/predict", json={"texts": []}).json() == {"predictions": []}


def test_a_failure_is_logged_without_the_text(client, monkeypatch, notes):
    monkeypatch.setattr(Identifier, "predict", lambda _, texts, **__: float(texts[0]))
    assert client.post("/v1/predict", json={"texts": [SECRET]}).status_code == 500
    assert "ValueError" in notes.text and SECRET not in notes.text


def test_a_language_models_failure_is_no_mistake_of_the_clients_and_hides_its_address(
    client, served, monkeypatch, notes, new_learners
):
    def fail(texts):
        raise InputError("http://private.invalid/v1 does not answer.")

    monkeypatch.setattr(served.identifier.method, "score", fail)
    reply = client.post("/v1/predict", json={"texts": new_learners[:1]["text"]})
    assert (reply.status_code, "private" in reply.text, "private" in notes.text) == (502, False, True)


def connect(client, sent=b""):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)
    connection.sendall(sent)
    return connection


def is_closed_by_the_server(connection):
    with suppress(ConnectionError):
        while connection.recv(4096):
            pass
    return True  # or the socket's time-out has raised


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /health HTTP/1.1\r\nHo",
        b"GET /health HTTP/1.1\r\nHost: a\r\n\r\nGET /hea",
        b"POST /nowhere HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n1",
    ],
)
def test_a_connection_that_never_finishes_its_request_is_closed(client, monkeypatch, sent):
    monkeypatch.setitem(LIMITS, "idle_seconds", 0.05)
    monkeypatch.setitem(LIMITS, "body_seconds", 0.05)
    with connect(client, sent) as connection, suppress(ConnectionError):
        connection.settimeout(0.01)
        for _ in range(6000):  # a byte now and then is no progress
            with suppress(TimeoutError):
                if not connection.recv(4096):
                    return
                continue
            connection.sendall(b"x" if sent.endswith((b"Ho", b"hea")) else b"")
        pytest.fail("It is still open.")


def test_idle_connections_give_way_to_new_ones_and_a_waiting_request_does_not(served, monkeypatch):
    monkeypatch.setitem(LIMITS, "connections", 4)
    monkeypatch.setitem(LIMITS, "idle_seconds", 600)
    head = b"POST /v1/predict HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"
    body = b'Content-Length: 13\r\n\r\n{"texts": []}'
    with client_of(served) as client, ExitStack() as stack:
        with MODEL_LOCK:
            waiting = stack.enter_context(connect(client, head + body))
            client.get("/health")
            idle = [stack.enter_context(connect(client)) for _ in range(20)]
            assert all(map(is_closed_by_the_server, idle[:10]))
            assert client.get("/health").status_code == 200
        assert waiting.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize(("seconds", "status"), [(0.05, 503), (60, 200)])
def test_stopping_finishes_a_request_or_refuses_it_in_json(served, monkeypatch, capfd, seconds, status):
    begun, go_on = Event(), Event()
    monkeypatch.setattr(server, "_SECONDS_TO_FINISH", seconds)
    monkeypatch.setattr(server, "answer_query", lambda *_: (begun.set(), go_on.wait(60)))
    with ThreadPoolExecutor(1) as pool:
        with serving(served, 0, page=False) as address:
            sent = pool.submit(httpx.post, f"{address}v1/predict", json={}, trust_env=False, timeout=120)
            begun.wait(60)
            if status == 200:
                Timer(0.5, go_on.set).start()
        go_on.set()
    assert sent.result().status_code == status and sent.result().json()
    assert "Traceback" not in capfd.readouterr().err


def test_after_the_warm_up_the_model_runs_compiled(ngram_model, monkeypatch):
    warm_up(model := Identifier.from_pretrained(ngram_model))
    monkeypatch.delattr(type(model.method.model), "numpy_products")
    assert model.predict(SECRET, min_words=1, any_language=True)[0].probabilities


def test_a_token_guards_everything_but_health_and_the_page_stands_beside_the_service(served):
    pytest.importorskip("gradio")
    with client_of(served, token="sesame", page=True) as client:
        assert client.get("/health").status_code == 200
        for path in ("/", "/config", "/docs", "/v1/model"):
            for wrong in ("", "sesame", "Bearer sesam", "Basic !", "Basic c2VzYW1l"):
                assert client.get(path, headers={"Authorization": wrong}).status_code == 401
            assert client.get(path, headers={"Authorization": "Bearer sesame"}).status_code == 200
            assert client.get(path, auth=("anyone", "sesame")).status_code == 200
        assert client.post("/v1/predict", json={"texts": []}).status_code == 401
        assert "In a browser, give it as the password" in client.get("/").json()["detail"]
        assert client.post("/v1/predict", json={"texts": []}, auth=("", "sesame")).status_code == 200


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["missing", "--host", "0.0.0.0"], "Set NATIVELANG_TOKEN"),
        (["missing", "--host", "0.0.0.0", "--no-token", "--no-page"], "missing"),
        (["--no-page"], "needs a MODEL"),
    ],
)
def test_a_mistaken_command_is_refused_before_it_listens(cli, monkeypatch, flags, message):
    monkeypatch.setenv("NATIVELANG_TOKEN", " ")
    outcome = cli("serve", *flags)
    assert outcome.code == 2 and message in outcome.err


def test_the_command_prints_no_text_and_ends_cleanly_when_it_is_stopped(ngram_model):
    command = [sys.executable, "-m", "nativelang", "serve", ngram_model, "--no-page"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | {"NATIVELANG_TOKEN": "sesame"}, **pipes) as process:
        try:
            address = re.search(r"http\S+/predict", process.stdout.readline())[0]
            for token, status in (("sesame", 200), ("other", 401)):
                request = {"json": {"texts": [SECRET * 3]}, "params": {"text": SECRET}, "auth": ("", token)}
                assert httpx.post(address, **request, trust_env=False, timeout=120).status_code == status
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Ximena" not in process.stdout.read()
    assert process.returncode == 0
