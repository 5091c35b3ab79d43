from pathlib import Path

import pytest

from kgwatch.errors import KgwatchError
from kgwatch.pipeline.params import TEMPLATE, parse_setting, read_params


@pytest.fixture(autouse=True)
def params_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = Path("params.yaml")
    path.write_bytes(TEMPLATE.read_bytes())
    return path


def with_settings(*settings):
    return read_params(dict(map(parse_setting, settings)))


def test_the_template_needs_no_rewriting():
    params, text = read_params({})
    assert (params.method, params.data, text) == ("grounded", None, None)


def test_a_change_keeps_every_comment(params_file):
    params, text = with_settings("simulate.shifts=[[Gun, Fall]]", "simulate.anomaly_share=1e-1")
    assert params.simulate.shifts == (("Gun", "Fall"),)
    assert params.simulate.anomaly_share == 0.1
    comments = [line.partition("#")[2] for line in params_file.read_text().splitlines()]
    assert all(comment in text for comment in comments)

    params_file.write_text(text)
    assert read_params({}) == (params, None)


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [
        ("mision", "missions"),
        ("Seed", "seed"),
        ("simulate.anomaly-share", "simulate.anomaly_share"),
        ("simulation.shifts", "simulate.shifts"),
        ("anomaly_share", "simulate.anomaly_share"),
        ("graph.endpiont", "graph.endpoint"),
    ],
)
def test_a_misspelt_setting_is_refused_with_the_nearest_name(typed, nearest):
    with pytest.raises(KgwatchError, match=f"the nearest is '{nearest}'"):
        with_settings(f"{typed}=1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metod: paper", "the nearest is 'method'"),
        ("simulate:\n  shift: []", "the nearest is 'simulate.shifts'"),
        ("simulate.repeats: 2", "as an indented key"),
        ("seed: 1\nseed: 2", "line 2: found duplicate key"),
        ("graph:\n\tdepth: 2", "not valid YAML, line 2"),
        ("[Gun, Fall]: missions", "a key is in brackets"),
        ("train: {[steps]: 1}", "a key is in brackets"),
        ("data: 2026-03-01", "data: YAML reads 2026-03-01 as a date or number; put it in quotes"),
        ("- seed", "must hold `key: value` lines"),
        ("missions: Gun, Fall", r"missions: .* list, as in \[a, b\]"),
        ("simulate: {anomaly_share: 50}", "simulate.anomaly_share: .* less than 1"),
        ("encoder: imagebind", "`checkpoint` go together"),
        ("data: " + "[" * 5000, "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_in_the_file_is_named(params_file, text, message):
    params_file.write_text(text)
    with pytest.raises(KgwatchError, match=message):
        read_params({})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sparse_file_from_windows_gains_the_keys_that_dvc_watches(params_file, encoding):
    params_file.write_bytes("missions: [Chute légère]\r\ntrain:\r\n".encode(encoding))
    params, text = read_params({})
    assert params.missions == ("Chute légère",)
    assert "Chute légère" in text
    assert "\nsimulate:" in text
