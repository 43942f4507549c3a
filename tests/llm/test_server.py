"""Faults of the server, the cache, and what must never leave the machine or be stored."""

import json
import signal
import socket
from threading import Barrier, Event, current_thread

import pytest
from support.chat_server import refusal
from support.fixtures import write_csv

from nativelang.llm.server import Server
from nativelang.storage.cache import cache_folder

TEXT = "I am agree with you, because the people is very friendly and it depends of the weather."
KEY = "sk-not-a-real-key-4711"


@pytest.fixture
def ask(cli, chat):
    def run(*texts, model="llm:m"):
        return cli("predict", model, *(f"--text={text}" for text in texts or [TEXT]))

    chat.answer = lambda request: {"French": 0.9}
    return run


@pytest.mark.parametrize(
    "address", [None, "", "localhost:8080", "http://localhost:port", "http://localhost:1/x@localhost"]
)
def test_without_an_address_no_client_is_made(address, ask, monkeypatch):
    monkeypatch.setattr("openai.OpenAI", lambda **_: pytest.fail("It would have a default address."))
    monkeypatch.delenv("OPENAI_BASE_URL") if address is None else monkeypatch.setenv(
        "OPENAI_BASE_URL", address
    )
    code, _, err = ask()
    assert code == 2 and "No text was sent" in err


def test_a_run_says_where_the_texts_go_and_what_they_cost_and_a_rerun_repeats_no_call(ask, chat):
    first = ask(TEXT, TEXT, TEXT + " Yes.")
    assert f"sent to m at {chat.address}" in first.err
    assert "2 request(s), with 200 prompt tokens and 4 reply tokens" in first.err
    assert ask(TEXT, TEXT, TEXT + " Yes.").out == first.out and len(chat.requests) == 2
    assert not [path for path in cache_folder("replies").iterdir() if "friendly" in path.read_text()]
    ask(model="llm:other")
    assert len(chat.requests) == 3


def test_requests_go_out_at_once(ask, chat):
    together = Barrier(3, timeout=20)
    chat.answer = lambda request: f"French {together.wait()}"
    assert ask(*(f"{TEXT} {number}" for number in range(3))).code == 0


def test_a_busy_server_is_asked_again(ask, chat):
    answers = iter([refusal(429), refusal(500), refusal(503), "French"])
    chat.answer = lambda request: next(answers)
    assert json.loads(ask().out)["label"] == "French"


def test_after_a_failure_the_same_command_asks_only_for_what_is_missing(ask, chat):
    chat.answer = lambda request: refusal(503) if "Yes" in request.text else "French"
    code, _, err = ask(TEXT, TEXT + " Yes.", model="llm:m parallel=1")
    assert code == 2 and "HTTP 503" in err and "1 request(s)" in err
    chat.answer, chat.requests = lambda request: "French", []
    assert ask(TEXT, TEXT + " Yes.").code == 0
    assert [request.text for request in chat.requests] == [TEXT + " Yes."]


def test_parameters_that_a_model_refuses_are_left_out_from_then_on(ask, chat):
    def answer(request):
        unsupported = [name for name in ("max_tokens", "temperature", "logprobs") if name in request.body]
        return refusal(400, f"Unsupported parameter: '{unsupported[0]}'") if unsupported else "French"

    chat.answer = answer
    code, _, err = ask(TEXT, TEXT + " Yes.", model="llm:m parallel=1")
    assert code == 0 and "gives no log-probabilities" in err and "uncalibrated" in err
    assert len(chat.requests) == 6 and chat.requests[-1].body["max_completion_tokens"] == 32


@pytest.mark.parametrize("model", ["llm:m", "llm:m max_characters=400"])
def test_a_text_past_the_context_is_asked_in_pieces_that_leave_nothing_out(model, ask, chat):
    too_long = refusal(400, "request (900 tokens) exceeds the available context size (512 tokens)")
    chat.answer = lambda one: too_long if len(one.text) > 400 else "German" if "w0 " in one.text else "French"
    text = " ".join(f"w{number}" for number in range(300))
    row = json.loads(ask(text, model=model).out)
    pieces = [request.text for request in chat.requests if len(request.text) <= 400]
    assert "".join(pieces) == text and all(piece.endswith(" ") for piece in pieces[:-1])
    assert row["probabilities"]["German"] == pytest.approx(0.25, abs=0.02)
    assert len(chat.requests) == (7 if model == "llm:m" else 4)
    chat.requests = []
    assert json.loads(ask(text, model=model).out) == row
    assert all(len(request.text) > 400 for request in chat.requests)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (refusal(401, f"Incorrect key {KEY[:9]}***"), "refused the key"),
        (refusal(404, f"No model m for {KEY}"), "No model m for ***"),
        (refusal(400, "maximum context length is 8 tokens"), "even a short text"),
        (refusal(307, Location="/elsewhere"), "HTTP 307"),
        ((200, {"hello": 1}, {}), "no chat completion"),
        ((200, "<html>", {"Content-Type": "text/html"}), "no chat completion"),
    ],
)
def test_a_fault_is_one_request_and_a_message_without_the_key(answer, said, ask, chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    chat.answer = lambda request: answer
    code, _, err = ask()
    assert code == 2 and said in err and KEY[:9] not in err
    assert [request.key for request in chat.requests] == [f"Bearer {KEY}"]


def test_a_server_that_is_down_is_named_without_its_password(ask, monkeypatch):
    monkeypatch.setattr("nativelang.llm.server._RETRIES", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://ann:secret@{place}?key=secret")
        code, _, err = ask()
    assert code == 2 and f"http://{place} does not answer" in err and "secret" not in err


def test_an_address_keeps_its_query_and_its_secrets(ask, chat, monkeypatch):
    address = chat.address.replace("//", "//ann:pass%2Fword@")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{address}/?api-version=1&code=hidden")
    chat.answer = lambda request: refusal(404, f"Cannot POST {request.path} as ann:pass/word")
    code, _, err = ask()
    [request] = chat.requests
    assert request.path == "/v1/chat/completions?api-version=1&code=hidden"
    assert request.key == "Basic YW5uOnBhc3Mvd29yZA=="
    assert code == 2 and "Cannot POST" in err and "hidden" not in err and "word" not in err


def test_further_fields_are_sent_and_have_their_own_cached_answers(ask, chat, monkeypatch):
    ask()
    ask(model="llm:m reasoning_effort=low")
    fields = {"temperature": None, "chat_template_kwargs": {"enable_thinking": False}, "model": "other"}
    monkeypatch.setenv("NATIVELANG_LLM_FIELDS", json.dumps(fields))
    ask()
    plain, effort, more = (request.body for request in chat.requests)
    assert effort == plain | {"reasoning_effort": "low"}
    assert more | {"temperature": 0} == plain | {"chat_template_kwargs": {"enable_thinking": False}}
    assert "temperature" not in more
    monkeypatch.setenv("NATIVELANG_LLM_FIELDS", "seed=1")
    assert "no JSON object" in ask().err


def test_the_instructions_can_go_without_the_system_role(ask, chat):
    ask()
    ask(model="llm:m system_role=false")
    (role, asked), [both] = (request.body["messages"] for request in chat.requests)
    assert both == {"role": "user", "content": f"{role['content']}\n\n{asked['content']}"}


@pytest.fixture
def hang():
    """An answer that does not come before the test is over."""
    over = Event()
    yield lambda request: f"French {over.wait(60)}"
    over.set()


def test_a_server_that_hangs_is_waited_for_aloud_and_asked_only_twice(ask, chat, hang, monkeypatch):
    monkeypatch.setattr("nativelang.llm.method._PATIENCE", 0.05)
    chat.answer = hang
    code, _, err = ask(model="llm:m timeout=0.5")
    assert code == 2 and "Waiting for m, after 0 of 1" in err and "did not answer in 0.5 seconds" in err
    assert len(chat.requests) == 2


def test_ctrl_c_waits_for_no_request(ask, chat, hang, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    main, asking, ask_server = current_thread(), [], Server.ask

    def noting(*arguments):
        asking.append(current_thread())
        return ask_server(*arguments)

    def interrupt(request):
        signal.pthread_kill(main.ident, signal.SIGINT)
        return hang(request)

    monkeypatch.setattr(Server, "ask", noting)
    chat.answer = interrupt
    assert ask(TEXT, TEXT + " Yes.", model="llm:m parallel=1").code == 130
    [thread] = asking
    assert thread.is_alive() and thread.daemon  # so that the process can end too


def test_a_sharded_run_does_not_go_on_with_another_server(cli, chat, tmp_path, monkeypatch):
    data = write_csv(tmp_path / "in.csv", [{"text": TEXT}, {"text": TEXT + " Yes."}])
    command = ("predict", "llm:m", data, "--shard-rows", 1, "--out", tmp_path / "shards")
    chat.answer = lambda request: refusal(404) if "Yes" in request.text or "v2" in request.path else "French"
    for address in (chat.address.replace("v1", "v2"), chat.address):  # a mistyped address binds nothing
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        assert "HTTP 404" in cli(*command).err
    chat.answer = lambda request: "German"
    monkeypatch.setenv("OPENAI_BASE_URL", chat.address + "/other")
    code, _, err = cli(*command)
    assert code == 2 and "differs in its server" in err
    monkeypatch.setenv("OPENAI_BASE_URL", chat.address)
    assert cli(*command).code == 0


def test_a_large_run_says_what_all_of_it_will_take_before_any_request(cli, chat, tmp_path):
    data = write_csv(tmp_path / "in.csv", [{"text": f"{TEXT} {number}"} for number in range(150)])
    chat.answer = lambda request: refusal(404)
    flags = ("--candidates=fr,de", "--shard-rows", 1, "--out", tmp_path / "out.csv")
    err = cli("predict", "llm:m parallel=1", data, *flags).err
    assert "150 texts take about 300 requests and 46,000 prompt tokens" in err.partition("are sent to")[0]


def test_a_local_server_is_not_reached_through_a_proxy(ask, chat, monkeypatch):
    for name, value in {"http_proxy": chat.address.removesuffix("/v1"), "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
    ask()
    assert [request.path for request in chat.requests] == ["/v1/chat/completions"]


def test_a_saved_model_has_no_key_or_address_and_cannot_be_given_one(
    cli, chat, new_learners_csv, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    flags = ("--method", "llm", "--model", "m", "--set", "orders=1", "--out", tmp_path / "model")
    assert cli("train", new_learners_csv, *flags).code == 0
    files = [path for path in [*tmp_path.rglob("*"), *cache_folder("replies").iterdir()] if path.is_file()]
    assert not [path for path in files for word in (KEY, "127.0.0.1") if word.encode() in path.read_bytes()]
    manifest = json.loads((path := tmp_path / "model/nativelang.json").read_text())
    manifest["options"]["base_url"] = chat.address
    path.write_text(json.dumps(manifest | {"checksums": {}}))
    code, _, err = cli("predict", tmp_path / "model", "--text", TEXT)
    assert code == 2 and "no option 'base_url'" in err
