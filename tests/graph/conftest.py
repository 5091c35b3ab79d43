import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest
from hypothesis import strategies as st

from kgwatch.graph.concepts import ConceptGraph, concept_key, name_fault
from kgwatch.graph.generate import generate_graph
from kgwatch.graph.settings import KEY_VARIABLE, GraphSettings

YAML_TRAPS = [
    "no",
    "On",
    "null",
    "~",
    "007",
    "1e3",
    "12:30",
    "a: b",
    "# c",
    "*d",
    "&e",
    "[f]",
    "<<",
]


@pytest.fixture
def graph():
    return ConceptGraph(
        "Arson",
        (("flames", "petrol can"), ("pouring fuel", "fire spreading"), ("house ablaze",)),
        (
            ("flames", "fire spreading"),
            ("petrol can", "pouring fuel"),
            ("pouring fuel", "house ablaze"),
            ("fire spreading", "house ablaze"),
        ),
    )


@pytest.fixture(scope="session")
def graphs():
    """A strategy for valid graphs, with awkward names."""
    text = st.text(max_size=20).map(lambda name: " ".join(name.split()))
    names = st.sampled_from(YAML_TRAPS) | text.filter(lambda name: not name_fault(name))

    @st.composite
    def build(draw):
        widths = draw(st.lists(st.integers(1, 3), min_size=1, max_size=6))
        size = sum(widths)
        unused = draw(st.lists(names, min_size=size, max_size=size, unique_by=concept_key))
        levels = [[unused.pop() for _ in range(width)] for width in widths]
        edges = []
        for parents, children in pairwise(levels):
            edges += [(parent, draw(st.sampled_from(children))) for parent in parents]
            edges += [(draw(st.sampled_from(parents)), child) for child in children]
        return ConceptGraph(draw(names), levels, edges)

    return build()


class ScriptedLlm(ThreadingHTTPServer):
    """A chat completions endpoint on loopback that plays back what it was given."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.headers = [], [], []
        self.closing = threading.Event()

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def says(self, content, finish_reason="stop", refusal=None):
        if not isinstance(content, str | None):
            content = json.dumps(content)
        message = {"role": "assistant", "content": content, "refusal": refusal}
        body = {
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107},
        }
        return self.sends(200, json.dumps(body))

    def sends(self, status, body="{}", times=1):
        self.script += [(status, body)] * times
        return self

    def stalls(self, times):
        return self.sends(None, times=times)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        llm = self.server
        llm.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        llm.headers.append(self.headers)
        status, body = llm.script.pop(0) if llm.script else (400, "the script has run out")
        if status is None:
            llm.closing.wait()
            return
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    with ScriptedLlm() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def generate(llm, tmp_path):
    """Generate through the scripted endpoint, with one cache for the whole test."""

    def run(mission="Arson", **settings):
        defaults = {"endpoint": llm.endpoint, "model": "scripted", "depth": 1}
        return generate_graph(
            mission, GraphSettings(**defaults | settings), None, tmp_path / "cache"
        )

    return run
