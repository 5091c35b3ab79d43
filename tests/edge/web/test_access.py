import pytest
from flask import Flask, request

from kgwatch.edge.web.access import Access
from kgwatch.errors import KgwatchError

TOKEN = "a-long-enough-secret"


def answer(access, host="127.0.0.1:8750", auth=None, **headers):
    app = Flask(__name__)
    app.get("/")(lambda: access.check(request) or "ok")
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return app.test_client().get("/", headers={"Host": host, **headers}, auth=auth).status_code


def test_the_default_is_loopback():
    assert Access.parse(None, "", []).address.is_loopback


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with Access.parse("127.0.0.1:0", "", []).listen() as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("kgwatch.edge.web.access.DEFAULT_PORT", port)
        with Access.parse(None, "", []).listen() as other:
            assert other.getsockname()[1] != port
        with pytest.raises(KgwatchError, match="in use"):
            Access.parse(f"127.0.0.1:{port}", "", []).listen()


@pytest.mark.parametrize(
    ("listen", "token", "names"),
    [("0.0.0.0:80", "", []), ("[::]:80", "", []), ("0.0.0.0:80", "short", []), (None, "", ["box"])],
)
def test_reaching_beyond_loopback_needs_a_token(listen, token, names):
    with pytest.raises(KgwatchError, match="KGWATCH_TOKEN"):
        Access.parse(listen, token, names)


def test_the_token_is_a_bearer_token_or_a_browsers_password():
    access = Access.parse("0.0.0.0:8750", TOKEN, ["Box.example"])
    assert answer(access) == 401
    assert answer(access, Authorization="Bearer wrong") == 401
    assert answer(access, Authorization=f"Bearer {TOKEN}") == 200
    assert answer(access, "box.example:8750", auth=("anyone", TOKEN)) == 200
    assert answer(access, "other.example:8750", auth=("anyone", TOKEN)) == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000"}, 200),
        ({"host": "[::1]:8750"}, 200),
        ({"Origin": "http://127.0.0.1:8750", "Sec_Fetch_Site": "same-origin"}, 200),
        ({"host": "other.example:8750"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "192.0.2.1:8750"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
    ],
)
def test_foreign_hosts_and_other_sites_are_refused(headers, status):
    assert answer(Access.parse(None, "", []), **headers) == status
