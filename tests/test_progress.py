import logging

from kgwatch import progress


def test_a_long_loop_says_how_far_it_is_where_there_is_no_terminal(monkeypatch, caplog):
    monkeypatch.setattr(progress, "log", logging.getLogger("test"))
    caplog.set_level(logging.INFO, "test")
    assert list(progress.progress("ab", "videos checked")) == ["a", "b"]
    assert not caplog.messages

    monkeypatch.setattr(progress, "_LINE_EVERY_S", -1)
    list(progress.progress("ab", "videos checked"))
    assert caplog.messages == ["  1 of 2 videos checked", "  2 of 2 videos checked"]
