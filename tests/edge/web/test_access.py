import pytest
from flask import Flask, request

from kgwatch.edge.web.access import Access
from kgwatch.errors import KgwatchError

TOKEN = "a-long-enough-secret"


def answer(access, host="127.0.0.1:8750", auth=None, path="/api/x", peer="127.0.0.1", **headers):
    app = Flask(__name__)
    app.get("/<path:_>")(lambda _: access.check(request) or "ok")
    headers = {"Host": host} | {name.replace("_", "-"): value for name, value in headers.items()}
    client = app.test_client()
    return client.get(
        path, headers=headers, auth=auth, environ_base={"REMOTE_ADDR": peer}
    ).status_code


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


@pytest.mark.parametrize("token", ["short", " " * 20])
def test_a_short_token_is_refused(token):
    with pytest.raises(KgwatchError, match="KGWATCH_TOKEN"):
        Access.parse(None, token, [])


def test_by_default_the_box_makes_a_token_that_lasts_and_that_only_its_owner_can_read(tmp_path):
    assert answer(Access.parse(None, "", [])) == 401
    access = Access.parse(None, "", []).with_token(tmp_path)
    assert answer(access) == 401
    assert answer(access, auth=("", (tmp_path / "token").read_text().strip())) == 200
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0
    assert Access.parse(None, "", []).with_token(tmp_path) == access
    assert not Access.parse(None, TOKEN, []).with_token(tmp_path).own_token


@pytest.mark.parametrize("path", ["/healthz", "/metrics"])
def test_monitoring_needs_no_token_on_loopback_unless_it_may_have_come_through_a_proxy(path):
    access = Access.parse("0.0.0.0:8750", TOKEN, [])
    assert answer(access, path=path) == 200
    assert answer(access, path=path, peer="192.0.2.7") == 401
    assert answer(access, path=path, X_Forwarded_For="192.0.2.7") == 401
    assert answer(Access.parse(None, TOKEN, ["box.example"]), path=path) == 401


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
        ({"Origin": "https://box.example:8443", "Sec_Fetch_Site": "same-origin"}, 200),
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
    assert answer(Access.parse(None, TOKEN, ["box.example"]), auth=("", TOKEN), **headers) == status
