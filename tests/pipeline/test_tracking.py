import socket

import pytest

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.tracking.store import check_store, open_run


@pytest.mark.parametrize("uri", ["file:./mlruns", "./mlruns"])
def test_a_file_store_is_refused(monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(KgwatchError, match="names a folder"):
        check_store()


def test_a_server_that_is_down_is_named_without_its_password(monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@{place}")
        with pytest.raises(KgwatchError, match=f"does not answer at http://{place} ") as raised:
            check_store()
    assert "hunter2" not in str(raised.value)


def test_a_run_is_found_again_by_its_key_and_a_failure_is_marked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_run("boxes", "a box", {"seed": 1}, key="abc") as first:
        first.log_figures({"auc (Gun/Knife)": 0.5, "undefined": None})
    with pytest.raises(ZeroDivisionError), open_run("boxes", "a box", {}, key="abc") as second:
        raise ZeroDivisionError

    record = first.client.get_run(second.id)
    assert second.id == first.id
    assert record.info.status == "FAILED"
    assert record.data.metrics == {"auc _Gun_Knife_": 0.5}
