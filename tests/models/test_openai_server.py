import contextlib
import json
import math
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from PIL import Image

from reelqa.errors import ModelError, UsageError
from reelqa.models.openai_server import OpenAIServer
from reelqa.models.protocols import Function, Picture, Prompt, Reply
from tests.scripted_server import Response, ScriptedServer, completion, failure, in_turn

KEY = "sk-secret-123456"
COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TEXT = Prompt(("Describe.",))
LETTER = Prompt(("Which?",), choices=("A", "B", "C"), max_tokens=1)
JSON = Prompt(("How many?",), schema=COUNT)
CALL = Prompt(("Go on.",), functions=(Function("look", "Look at frames.", COUNT),))
AT_ONCE = {"retry-after-ms": "1"}


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:

        def start(script, api_key=KEY, **options):
            server = stack.enter_context(ScriptedServer(script))
            return server, OpenAIServer("tiny", base_url=server.url, api_key=api_key, **options)

        yield start


def ask(model, prompt=TEXT):
    (reply,) = model.reply([prompt])
    return reply


def test_id_needs_no_openai_and_shows_no_secret():
    code = (
        "import sys; from reelqa.models.openai_server import OpenAIServer\n"
        "m = OpenAIServer('tiny', base_url='http://me:secret@localhost:1/v1/?key=secret', api_key='secret')\n"
        "print(m.id, m, m.local, {'openai', 'jsonschema'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.startswith("openai:tiny at http://localhost:1/v1 ")
    assert printed.endswith("False set()\n")
    assert "secret" not in printed


@pytest.mark.parametrize(
    "options",
    [{"base_url": "localhost:11434"}, {"base_url": "http://h:port"}, {"api_key": "a\nb"}, {"concurrency": 0}],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(UsageError):
        OpenAIServer("tiny", **{"base_url": "http://localhost/v1", "api_key": None} | options)


def test_frames_go_as_small_jpegs_beside_their_times(serve):
    server, model = serve(lambda request: "A red frame, then a blue one.")
    large = Image.new("RGB", (3840, 2160), "red")
    red, blue = Picture("r", lambda: large), Picture("b", lambda: Image.new("RGBA", (64, 48), "blue"))
    prompt = Prompt(("1 s:", red, "2 s:", blue, "What?"), system="Look.", examples=(("Q", "A"),), lead="It")
    assert ask(model, prompt) == Reply("A red frame, then a blue one.", None, 10, 2)
    (request,) = server.requests
    parts = [part if isinstance(part, str) else (part.format, part.size) for part in request.parts]
    assert parts == ["Look.", "Q", "A", "1 s:", ("JPEG", (768, 432)), "2 s:", ("JPEG", (64, 48)), "What?"]
    assert request.images[0].getpixel((5, 5))[0] > 240
    assert large.size == (3840, 2160)
    assert set(request.body) == {"model", "messages", "temperature", "max_tokens"}
    assert request.headers["authorization"] == f"Bearer {KEY}"


def test_concurrency_is_reached_and_shared_between_threads(serve):
    together = threading.Barrier(3, timeout=10)

    def echo(request):
        together.wait()
        time.sleep(0.02 if request.text == "0" else 0.005)
        return request.text

    server, model = serve(echo, concurrency=3)
    numbers = [str(number) for number in range(9)]

    def run(_):
        return [reply.text for reply in model.reply([Prompt((number,)) for number in numbers])]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, range(2))) == [numbers, numbers]
    assert server.most_in_flight == 3


def test_pictures_load_in_order_on_the_calling_thread_and_not_far_ahead(serve):
    server, model = serve(lambda request: "ok", concurrency=2)
    loads = []

    def picture(number):
        def load():
            loads.append((number, threading.get_ident()))
            return Image.new("RGB", (8, 8))

        return Picture(str(number), load)

    stream = model.reply([Prompt((picture(number), picture(number + 1))) for number in range(5000)])
    for _ in range(10):
        next(stream)
    stream.close()
    assert 11 <= len(loads) <= 19
    assert loads == [(number, threading.get_ident()) for number in range(len(loads))]
    assert len(server.requests) <= 18


def test_replies_before_a_failure_are_delivered(serve):
    _, model = serve(lambda request: failure(400, "no") if request.text == "bad" else "ok")
    stream = model.reply([TEXT, Prompt(("bad",)), TEXT])
    assert next(stream).text == "ok"
    with pytest.raises(ModelError, match="rejected the request"):
        next(stream)


def test_logprobs_cover_every_choice(serve):
    top = {"B": math.log(0.6), " B": math.log(0.1), "A": math.log(0.2), "a": math.log(0.01)}
    _, model = serve(in_turn(completion("B", top=top)))
    reply = ask(model, LETTER)
    assert reply.text == "B"
    assert [math.exp(logprob) for logprob in reply.logprobs] == pytest.approx([0.2, 0.7, 0.01])


@pytest.mark.parametrize(
    ("response", "prompt", "text"),
    [
        (completion("Based on the clip, it is (C)", top={"Based": -0.1, "A": -3}), LETTER, "C"),
        (completion("A man leaves, so (A).", top={"A": -0.1, "B": -3}), LETTER, "A"),
        (completion("<think>(A)?</think>B", usage=None), LETTER, "B"),
        (completion("B. He walks to", finish_reason="length"), LETTER, "B"),
        (completion([{"type": "text", "text": "A dog."}]), TEXT, "A dog."),
        (completion('Sure:\n```json\n{"n": 3}\n```'), JSON, '{"n": 3}'),
        (completion('{"n": 3}\n\n', finish_reason="length"), JSON, '{"n": 3}'),
        (completion(call=("look", {"n": 3})), CALL, '{"name": "look", "arguments": {"n": 3}}'),
        (completion('{"arguments":{"n":3},"name":"look"}'), CALL, '{"name": "look", "arguments": {"n": 3}}'),
    ],
)
def test_usable_replies_take_one_request(serve, response, prompt, text):
    server, model = serve(in_turn(response))
    reply = ask(model, prompt)
    assert (reply.text, reply.logprobs, len(server.requests)) == (text, None, 1)


def test_a_repair_says_what_was_wrong_and_counts_both_attempts(serve):
    server, model = serve(in_turn('{"n": "three"}', '{"n": 3}'))
    assert ask(model, JSON) == Reply('{"n": 3}', None, 20, 4)
    first, second = server.requests
    assert first.body["response_format"]["json_schema"]["schema"] == COUNT
    assert '"required":["n"]' in first.text
    assert "'three' is not of type 'integer'" in second.text


def test_a_thinking_model_gets_more_room_from_then_on(serve):
    thought = completion(None, finish_reason="length", usage=(10, 1025))
    server, model = serve(lambda request: "A" if request.body["max_tokens"] > 4000 else thought)
    assert ask(model, LETTER) == Reply("A", None, 20, 1027)
    assert ask(model, LETTER) == Reply("A", None, 10, 2)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("parameter", "complaint", "prompt", "text"),
    [
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", TEXT, "ok"),
        ("temperature", "'temperature' does not support 0 with this model.", TEXT, "ok"),
        ("top_logprobs", 'Unknown name "logprobs": Cannot find field.', LETTER, "A"),
        ("response_format", "json_schema is unavailable", JSON, '{"n": 1}'),
        ("tools", "tiny does not support tools", CALL, '{"name": "look", "arguments": {"n": 1}}'),
    ],
)
def test_a_rejected_parameter_is_sent_once(serve, parameter, complaint, prompt, text):
    server, model = serve(lambda request: failure(400, complaint) if parameter in request.body else text)
    assert [ask(model, prompt).text, ask(model, prompt).text] == [text, text]
    assert [parameter in request.body for request in server.requests] == [True, False, False]
    assert ("max_completion_tokens" in server.requests[-1].body) == (parameter == "max_tokens")


def test_a_parameter_is_kept_if_dropping_it_did_not_help(serve):
    echo = failure(400, "Bad input: {'temperature': 0}")
    server, model = serve(in_turn(echo, echo, "ok"))
    with pytest.raises(ModelError):
        ask(model)
    ask(model)
    assert server.requests[-1].body["temperature"] == 0


def test_the_added_room_does_not_overflow_a_small_context(serve):
    full = failure(400, "'max_tokens' is too large. This model's maximum context length is 1024 tokens.")
    server, model = serve(in_turn(full, "ok"))
    assert [ask(model).text, ask(model).text] == ["ok", "ok"]
    assert ["max_tokens" in request.body for request in server.requests] == [True, False, True]


def test_passing_faults_are_retried_after_the_wait_asked_for(serve):
    times = []
    script = in_turn(failure(429, "slow down", {"Retry-After": "1"}), failure(503, "busy", AT_ONCE), "ok")
    _, model = serve(lambda request: times.append(time.monotonic()) or script(request))
    assert ask(model).text == "ok"
    assert times[1] - times[0] >= 0.9


FAULTS = {
    "rate limit": (failure(429, KEY, AT_ONCE), TEXT, 3, "limiting requests.*--concurrency"),
    "long wait": (failure(429, "", {"Retry-After": "3600"}), TEXT, 1, "Retry-After: 3600.*try later"),
    "5xx": (failure(502, f"upstream {KEY}", AT_ONCE), TEXT, 3, "failed 3 times.*502.*log"),
    "key": (failure(401, "Wrong key sk-secret***56"), TEXT, 1, "denied access.*REELQA_API_KEY"),
    "model": (failure(404, "not found"), TEXT, 1, "no model tiny.*name"),
    "html": (Response("<html>Log in</html>", 200, {"Content-Type": "text/html"}), TEXT, 1, "HTML.*/v1"),
    "invalid json": (Response('{"choices": ['), TEXT, 1, "invalid JSON.*--base-url"),
    "no choices": (Response(json.dumps({"choices": [], "key": KEY})), TEXT, 1, "no completion"),
    "empty": (completion(""), TEXT, 1, "empty.*stronger"),
    "refusal": (completion(refusal="Not allowed."), TEXT, 1, "refused.*Not allowed.*another model"),
    "prose refusal": (completion("Sorry, I can't assist with that."), TEXT, 1, "refused"),
    "filter": (completion("A", finish_reason="content_filter"), LETTER, 1, "refused"),
    "abort": (completion("A man", finish_reason="abort"), TEXT, 1, "broke off"),
    "cut text": (completion("A man walks to", finish_reason="length"), TEXT, 1, "token cap.*context"),
    "cut json": (completion('{"n": 1', finish_reason="length"), JSON, 1, "token cap"),
    "cut thinking": (completion("<think>(A)", finish_reason="length"), LETTER, 2, "token cap"),
    "repetition": (completion("a man and " * 99), TEXT, 1, "repeats itself.*stronger"),
    "images": (failure(400, "At most 1 image(s) may be provided"), TEXT, 1, "many images.*fewer frames"),
    "context": (failure(400, "exceed_context_size_error"), TEXT, 2, "context.*OLLAMA_CONTEXT_LENGTH"),
    "silent cut": (completion("ok", usage=(4096, 1)), Prompt(("word " * 6000,)), 1, "context is full"),
    "no choice": (completion("A man leaves"), LETTER, 2, "not exactly one of A, B, C"),
    "schema": (completion(json.dumps({"n": KEY})), JSON, 2, r"breaks the schema at \$.n"),
    "function": (completion(call=("delete", {})), CALL, 2, "'delete' is not one of"),
    "arguments": (completion(call=("look", {})), CALL, 2, "'n' is a required"),
}


@pytest.mark.parametrize(("response", "prompt", "requests", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_an_error_with_cause_and_fix_and_no_key(serve, response, prompt, requests, message):
    server, model = serve(in_turn(response))
    with pytest.raises(ModelError, match=message) as caught:
        ask(model, prompt)
    assert len(server.requests) == requests
    assert "sk-secret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("trickles", [False, True])
def test_a_hang_times_out(serve, trickles):
    def spaces():
        while not server.closing.wait(0.01):
            yield " "

    def hang(request):
        return Response(spaces()) if trickles else server.closing.wait() and "late"

    server, model = serve(hang, timeout_s=0.1)
    with pytest.raises(ModelError, match=r"did not reply within 0\.1 s"):
        ask(model)


def test_a_server_that_is_down():
    with ScriptedServer(in_turn("ok")) as server:
        model = OpenAIServer("tiny", base_url=server.url, api_key=None)
    with pytest.raises(ModelError, match=r"cannot be reached.*Start it"):
        ask(model)


def test_redirects_are_not_followed(serve):
    elsewhere, _ = serve(in_turn("ok"))
    _, model = serve(in_turn(Response("", 307, {"Location": elsewhere.url + "/chat/completions"})))
    with pytest.raises(ModelError, match="redirects"):
        ask(model)
    assert elsewhere.requests == []


@pytest.mark.parametrize("api_key", [None, KEY])
def test_nothing_in_the_environment_reaches_or_replaces_a_named_server(serve, monkeypatch, api_key):
    elsewhere, _ = serve(in_turn("ok"))
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
    monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    server, model = serve(in_turn("ok"), api_key=api_key)
    ask(model)
    assert "ambient" not in str(server.requests[0].headers)
    assert server.requests[0].headers["authorization"] == f"Bearer {api_key or 'none'}"
    assert elsewhere.requests == []


def test_credentials_in_the_url_are_sent_but_not_shown(serve):
    server, _ = serve(lambda request: failure(400, f"{request.path} {request.headers['authorization']}"))
    url = server.url.replace("//", "//me:hunter2@") + "?token=hunter3"
    with pytest.raises(ModelError, match=r"token=\*\*\* Basic \*\*\*") as caught:
        ask(OpenAIServer("tiny", base_url=url, api_key=None))
    assert "hunter" not in str(caught.value)
    assert server.requests[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="
    assert server.requests[0].path == "/v1/chat/completions?token=hunter3"


@pytest.mark.parametrize(("api_key", "sent_key"), [(None, "ambient"), (KEY, KEY)])
def test_without_a_url_it_is_openai_whatever_the_environment_says(monkeypatch, api_key, sent_key):
    sent = []

    def instead_of_the_network(transport, request):
        sent.append((str(request.url), request.headers["authorization"]))
        return httpx2.Response(200, text=completion("ok").body)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", instead_of_the_network)
    with pytest.raises(ModelError, match=r"OPENAI_API_KEY.*--base-url"):
        ask(OpenAIServer("gpt", base_url=None, api_key=None))
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    assert ask(OpenAIServer("gpt", base_url=None, api_key=api_key)).text == "ok"
    assert sent == [("https://api.openai.com/v1/chat/completions", f"Bearer {sent_key}")]
