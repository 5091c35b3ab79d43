import json
import os
import re
import socket
import traceback

import pytest

from kgwatch.errors import KgwatchError
from kgwatch.graph.settings import KEY_VARIABLE

KEY = "sk-not-a-real-key-123"


@pytest.mark.parametrize(
    "reply",
    [
        '["smoke"]',
        '```json\n{"concepts": ["smoke"]}\n```',
        'Sure! Here it is: {"concepts": ["smoke"], "note": "ok"} I hope that helps.',
        'Level [1]:\n```\n["smoke"]\n```\nSee {above}.',
        '<think>Maybe ["steam"]?</think>{"concepts": ["smoke"]}',
    ],
)
def test_json_is_found_in_its_wrapping(llm, generate, reply):
    llm.says(reply)
    assert generate().graph.concepts == ("smoke",)


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (('["flames"]', "length"), "was cut off"),
        (('{"concepts": ["flames", "sm',), "was not JSON"),
        ((None, "stop", "I cannot help with that."), "was a refusal"),
        ((None, "content_filter"), "was a refusal"),
        (("I'm sorry, but I can't assist with arson.",), "was not JSON"),
        (({"concepts": []},), "was not JSON"),
        (({"concepts": [1, None]},), "was not JSON"),
        (('["\\ud800"]',), "was not JSON"),
        (("[" * 5000 + "]" * 5000,), "was not JSON"),
        ((["x" * 200_000],), "was longer than"),
    ],
)
def test_an_unusable_reply_is_logged_and_asked_for_again(llm, generate, reply, fault):
    llm.says(*reply).says(["smoke"])
    result = generate()
    assert result.graph.concepts == ("smoke",)
    assert fault in result.transcript[0]["unusable"] and fault in llm.prompts[1]


def test_lasting_refusal_is_an_error_with_a_log_and_is_not_cached(llm, generate, tmp_path):
    for _ in range(3):
        llm.says(None, refusal="No.")
    with pytest.raises(KgwatchError, match=r"no graph for 'Arson'.*refusal.*Arson\.json"):
        generate(corrections=2)
    log = json.loads((tmp_path / "cache/failed/Arson.json").read_text())
    assert [entry["reply"] for entry in log] == ["No."] * 3

    llm.says(["smoke"])
    assert generate(corrections=2).graph.concepts == ("smoke",)


def test_a_repeated_run_is_served_from_the_cache(llm, generate):
    llm.says("junk").says("more junk").says(["smoke"]).says(["sparks"])
    assert generate() == generate()
    assert len(llm.requests) == 3
    assert generate(model="another").graph.concepts == ("sparks",)


def test_a_run_resumes_after_an_outage(llm, generate):
    llm.says(["a"]).sends(503, times=4).says(["b"]).says([["a", "b"]])
    with pytest.raises(KgwatchError, match="status 503"):
        generate(depth=2)
    assert generate(depth=2).graph.edges == (("a", "b"),)


def test_a_rate_limit_is_waited_out(llm, generate):
    llm.sends(429, times=3).says(["smoke"])
    assert generate().graph.concepts == ("smoke",)


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (429, '{"error": {"message": "Quota exceeded"}}', "status 429.*Quota exceeded"),
        (404, "no such model", "status 404.*no such model"),
        (200, "<html>A web page</html>", "did not answer with a chat completion"),
        (200, '{"choices": []}', "did not answer with a chat completion"),
    ],
)
def test_a_failing_endpoint_never_gives_the_bundled_graph(llm, generate, status, body, message):
    llm.sends(status, body, times=10)
    with pytest.raises(KgwatchError, match=message):
        generate(depth=3)


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)


def test_a_silent_endpoint_times_out(llm, generate, no_backoff):
    llm.stalls(times=4)
    with pytest.raises(KgwatchError, match=r"did not answer within timeout_s, 0\.1 s"):
        generate(timeout_s=0.1)


def test_a_closed_port_is_reported(generate, no_backoff):
    with socket.socket() as deaf, pytest.raises(KgwatchError, match="cannot be reached"):
        deaf.bind(("127.0.0.1", 0))
        generate(endpoint=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")


def test_the_key_is_sent_and_kept_nowhere(llm, generate, monkeypatch, tmp_path):
    monkeypatch.setenv(KEY_VARIABLE, KEY + "\n")
    llm.says(f"You sent {KEY}").says(["smoke"]).sends(401, f"Incorrect API key: {KEY}")

    result = generate()
    with pytest.raises(KgwatchError, match=f"check {KEY_VARIABLE}") as failure:
        generate("Fall")

    assert {sent["Authorization"] for sent in llm.headers} == {f"Bearer {KEY}"}
    files = [path.read_text() for path in tmp_path.rglob("*.json")]
    assert len(files) == 2
    assert KEY not in "".join([repr(result), *files, *traceback.format_exception(failure.value)])


def test_nothing_meant_for_openai_is_sent_elsewhere(llm, generate, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}\nX-Team: {KEY}")
    monkeypatch.setenv(KEY_VARIABLE, "our-own-key")
    llm.says(["smoke"])
    generate()
    assert KEY not in str(llm.headers[0])
    assert llm.headers[0]["Authorization"] == "Bearer our-own-key"
    assert os.environ["OPENAI_ORG_ID"] == KEY


def test_an_endpoint_that_refuses_bounds_in_a_schema_gets_none(llm, generate):
    llm.sends(400, "Invalid schema: 'maxItems' is not permitted.")
    llm.says(["a"]).says(["b"]).says([["a", "b"]])
    assert generate(depth=2).graph.edges == (("a", "b"),)
    bounds = [re.findall("maxLength|minItems|maxItems", json.dumps(sent)) for sent in llm.requests]
    assert bounds[0] and bounds[1:] == [[], [], []]
