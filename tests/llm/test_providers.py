"""The replies and errors of common servers, in the shapes that their docs, source and users report."""

import json
import math
from types import SimpleNamespace

import pytest
from support.chat_server import completion

import nativelang

pytestmark = pytest.mark.filterwarnings("ignore::nativelang.core.errors.ModelCaution")

TEXT = "I am agree with you, because the people is very friendly and it depends of the weather."
OTHER = TEXT + " Yes."
SURE = {"German": 0.8, "French": 0.2}


def openai(status, message, code=None, **headers):
    """Azure, Anthropic, vLLM, Ollama and llama.cpp have this shape too."""
    return status, {"error": {"message": message, "type": "invalid_request_error", "code": code}}, headers


def gemini(status, message, **details):
    return status, [{"error": {"code": status, "message": message, "details": [details]}}], {}


def mistral(field):
    detail = [{"type": "extra_forbidden", "loc": ["body", field], "msg": "Extra inputs are not permitted"}]
    return 422, {"object": "error", "message": {"detail": detail}}, {}


def replying(content, finish_reason="stop", **more):
    return completion("", message={"content": content, **more}, finish_reason=finish_reason)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("nativelang.llm.server.time", SimpleNamespace(sleep=slept.append))
    return slept


@pytest.fixture
def ask(cli, chat):
    def run(*texts):
        code, out, err = cli("predict", "llm:m parallel=1", *(f"--text={text}" for text in texts or [TEXT]))
        assert code == 0, err
        return [json.loads(line, parse_constant=pytest.fail) for line in out.splitlines()]

    return run


def has_logprobs(body):
    return "logprobs" in body or "top_logprobs" in body


def has_system(body):
    return body["messages"][0]["role"] == "system"


OBJECTIONS = {
    "OpenAI, logprobs": (
        has_logprobs,
        openai(403, "You are not allowed to request logprobs from this model"),
    ),
    "OpenAI, max_tokens": (
        lambda body: "max_tokens" in body,
        openai(400, "Unsupported parameter: 'max_tokens' is not supported with this model."),
    ),
    "OpenAI, system": (has_system, openai(400, "'messages[0].role' does not support 'system'.")),
    "Azure": (
        lambda body: body["top_logprobs"] > 5,
        openai(400, "Invalid value for 'top_logprobs': must be less than or equal to 5."),
    ),
    "Gemini": (has_logprobs, gemini(400, "Logprobs is not enabled for models/m")),
    "Gemini, Gemma": (has_system, gemini(400, "Developer instruction is not enabled for models/m")),
    "Anthropic": (lambda body: "temperature" in body, openai(400, "`temperature` is deprecated.")),
    "Mistral": (has_logprobs, mistral("top_logprobs")),
    "vLLM": (
        lambda body: body["top_logprobs"] > 5,
        openai(400, "Requested sample logprobs of 20, which is greater than max allowed: 5"),
    ),
    "llama.cpp": (has_system, openai(500, "System role not supported")),
    "FastAPI": (has_logprobs, (400, {"detail": "logprobs is unsupported"}, {})),
}


@pytest.mark.parametrize(("objects", "error"), OBJECTIONS.values(), ids=OBJECTIONS)
def test_only_what_a_server_objects_to_is_given_up(objects, error, ask, chat):
    chat.answer = lambda request: error if objects(request.body) else SURE
    assert [row["label"] for row in ask(TEXT, OTHER)] == ["German"] * 2
    *_, answered, last = (request.body for request in chat.requests)
    assert not objects(answered) and "You are a linguist" in last["messages"][0]["content"]
    for kept in (has_logprobs, has_system):
        assert kept(last) == (kept is not objects)


REFUSALS = {
    "OpenAI, prompt": openai(400, "Your prompt was flagged.", "invalid_prompt"),
    "OpenAI, refusal": replying(None, refusal="I cannot help with that."),
    "Azure, prompt": openai(400, "The response was filtered.", "content_filter"),
    "Azure, reply": replying("French", "content_filter"),
    "Gemini": (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, {}),
    "Gemini, no cause": (200, {"choices": [{"index": 0}]}, {}),
    "Gemini, no choice": (200, {"object": "chat.completion", "usage": {"prompt_tokens": 9}}, {}),
    "Anthropic": openai(400, "Output blocked by content filtering policy"),
    "Mistral": openai(403, "Content blocked by guardrail"),
}


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
def test_a_refused_text_is_uncertain_and_the_run_goes_on(refusal, ask, chat):
    chat.answer = lambda request: refusal if request.text == TEXT else SURE
    rows = [(row["status"], row["label"], row["doubt"]) for row in ask(TEXT, OTHER)]
    assert rows == [("uncertain", None, "refused"), ("ok", "German", None)]


def test_an_unknown_objection_to_one_text_among_others_is_a_refusal(cli, chat):
    chat.answer = lambda request: openai(400, "Risky data") if request.text == OTHER else SURE
    for is_first in (True, False):  # the second time, the other's answer is cached
        code, out, err = cli("predict", "llm:m parallel=1", "--text", TEXT, "--text", OTHER)
        assert code == 0 and '"doubt": "refused"' in out and ("Risky data" in err) == is_first
    assert cli("predict", "llm:new", "--text", OTHER).code == 2


TOO_LONG = {
    "OpenAI": openai(400, "Too many tokens.", "context_length_exceeded"),
    "Gemini": gemini(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
    "Anthropic": openai(400, "prompt is too long: 9 tokens > 8 maximum"),
    "Mistral": (400, {"object": "error", "message": "too large for model with 8 maximum context length"}, {}),
    "vLLM": openai(400, "The decoder prompt is longer than the maximum model length of 8."),
    "llama.cpp": openai(400, "request (9 tokens) exceeds the available context size (8 tokens)"),
    "a proxy": (413, "<html>", {"Content-Type": "text/html"}),
}


@pytest.mark.parametrize("error", TOO_LONG.values(), ids=TOO_LONG)
def test_a_text_that_is_too_long_is_halved(error, ask, chat):
    chat.answer = lambda request: error if len(request.text) > 200 else SURE
    [row] = ask(" ".join(f"word{number}" for number in range(40)))
    assert row["label"] == "German" and len(chat.requests) == 3


FAILURES = {
    "too long": TOO_LONG["OpenAI"],
    "413": TOO_LONG["a proxy"],
    "error": replying("French", "error"),
    "abort": replying("French", "abort"),
    "cut off": replying("Maybe French", "length"),
    "filtered": REFUSALS["Gemini"],
    "no L1": "I cannot say.",
    "malformed": replying({"text": "French"}),
}


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
def test_a_failure_is_no_answer_and_is_not_cached(failure, cli, ask, chat):
    chat.answer = lambda request: failure
    assert '"ok"' not in cli("predict", "llm:m", "--text", TEXT).out
    chat.answer = lambda request: SURE
    assert ask()[0]["label"] == "German"


def with_logprob(number):
    tops = [{"token": "French", "logprob": number}, {"token": "German", "logprob": number}]
    return completion("German", logprobs={"content": [{"token": "German", "top_logprobs": tops}]})


THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "French?"}]}
ANSWERS = {
    "Mistral's parts": replying([THOUGHT, {"type": "text", "text": "German"}]),
    "vLLM's reasoning": replying("German", reasoning_content="French?"),
    "Ollama's reasoning": replying("German", reasoning="French?"),
    "Gemma's thought": replying("<thought>French?</thought>German"),
    "Anthropic's empty fields": completion("German", logprobs={"content": None}),
    "NaN": with_logprob(math.nan),
    "null": with_logprob(None),
    "infinity": with_logprob(math.inf),
}


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_each_shape_of_an_answer_is_read(answer, ask, chat):
    chat.answer = lambda request: answer
    assert ask()[0]["probabilities"]["German"] == pytest.approx(1, abs=1e-3)


CUT_OFF = {
    "OpenAI": openai(
        400, "Could not finish the message because max_tokens or model output limit was reached"
    ),
    "Gemini": replying(None, "length"),
    "Qwen3": replying("Okay, the writer may be French", "length"),
    "Mistral": replying([THOUGHT], "length"),
}


@pytest.mark.parametrize("cut_off", CUT_OFF.values(), ids=CUT_OFF)
def test_a_reasoning_model_is_given_room_to_think(cut_off, ask, chat):
    chat.answer = lambda request: cut_off if request.body["max_tokens"] < 1000 else SURE
    assert [row["label"] for row in ask(TEXT, OTHER)] == ["German"] * 2
    assert [request.body["max_tokens"] for request in chat.requests] == [32, 4096, 4096]


QUOTA = "You exceeded your current quota, please check your plan and billing details."
DEAD_ENDS = {
    "OpenAI, quota": (openai(429, QUOTA, "insufficient_quota"), "used up"),
    "OpenAI, model": (openai(403, "Project p does not have access to model m"), "may use this model"),
    "Azure": (openai(429, "Please retry after 86400 seconds."), "Try later"),
    "Gemini, quota": (gemini(429, f"{QUOTA} Please retry in 9s.", quotaId="RequestsPerDay"), "used up"),
    "Gemini, key": (gemini(400, "API key not valid."), "refused the key"),
    "Anthropic": (openai(400, "Your credit balance is too low."), "used up"),
    "Ollama": (openai(404, 'model "m" not found, try pulling it first'), "try pulling"),
}


@pytest.mark.parametrize(("error", "remedy"), DEAD_ENDS.values(), ids=DEAD_ENDS)
def test_what_no_retry_can_mend_ends_the_run_with_its_remedy(error, remedy, cli, chat):
    chat.answer = lambda request: SURE if request.text == TEXT else error
    code, _, err = cli("predict", "llm:m parallel=1", "--text", TEXT, "--text", OTHER)
    assert code == 2 and remedy in err and len(chat.requests) == 2


def test_a_busy_server_gets_the_wait_that_it_asks_for(ask, chat, waits):
    errors = [
        gemini(429, f"{QUOTA} Please retry in 27.5s.", quotaId="RequestsPerMinute"),
        gemini(429, QUOTA, retryDelay="34s"),
        openai(429, "Please try again in 1.5s."),
        openai(429, "Slow down", **{"Retry-After": "7"}),
        openai(529, "Overloaded"),
        openai(503, "Loading model"),
    ]
    chat.answer = lambda request: errors.pop(0) if errors else SURE
    assert ask()[0]["label"] == "German" and waits == [27.5, 34, 1.5, 7, 16, 32]


@pytest.mark.parametrize(("context", "fits"), [(2000, True), (700, False)])
def test_no_example_vanishes_from_ollamas_context(context, fits, chat):
    def ollama(request):
        """It keeps the system message, and as many of the last ones as fit. Here a token is a character."""
        role, *sizes = (len(message["content"]) for message in request.body["messages"])
        while role + sum(sizes) > context:
            del sizes[0]
        status, body, headers = completion(SURE, read=role + sum(sizes))
        return status, body | {"system_fingerprint": "fp_ollama"}, headers

    rows = [{"text": f"{TEXT} {label}", "label": label} for label in SURE]
    options = {"name": "m", "orders": 1, "examples": 1, "validation_share": 0}
    chat.answer, model = ollama, nativelang.train(rows, "llm", options=options)
    if fits:
        assert model.predict(OTHER)[0].label == "German"
    else:
        with pytest.raises(ValueError, match="lower examples"):
            model.predict(OTHER)
