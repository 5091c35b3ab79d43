import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgwatch.graph.fonts import font_file
from kgwatch.graph.picture import draw_graph

AMBER, GREEN, RED = (255, 240, 204), (216, 243, 228), (194, 59, 59)


def thirds_with(picture, colour):
    """Which thirds of the picture, from the left and above the legend, show a colour."""
    found = (np.asarray(picture)[:-45] == colour).all(axis=2)
    return [
        index for index, part in enumerate(np.array_split(found, 3, axis=1)) if part.sum() > 200
    ]


def test_changes_are_drawn_at_their_levels(graph):
    marks = {"flames": "altered", "house ablaze": "created"}
    plain, marked = draw_graph(graph, {}, [], {}), draw_graph(graph, marks, [("smoke", 1)], {})
    for colour, level in ((AMBER, 0), (RED, 1), (GREEN, 2)):
        assert thirds_with(plain, colour) == []
        assert level in thirds_with(marked, colour)
    assert 2 not in thirds_with(marked, AMBER) and 0 not in thirds_with(marked, GREEN)


def test_words_are_drawn(graph):
    first, second = (draw_graph(graph, {}, [], {"flames": [word]}) for word in ("gun", "fist"))
    assert first.size == second.size and first.tobytes() != second.tobytes()


def test_a_word_may_hold_any_kind_of_line_break(graph):
    wanted = draw_graph(graph, {}, [], {"flames": ["a b"]}).tobytes()
    for separator in "\n\r\x1c\x1d\x1e\x85\u2029":
        assert draw_graph(graph, {}, [], {"flames": [f"a{separator}b"]}).tobytes() == wanted


def test_a_long_history_does_not_grow_the_picture(graph):
    pruned = [(f"concept {index}", 0) for index in range(500)]
    assert draw_graph(graph, {}, pruned, {}).size == draw_graph(graph, {}, pruned[:9], {}).size


@settings(max_examples=10)
@given(st.data())
def test_nothing_reaches_the_border(graphs, data):
    graph = data.draw(graphs)
    words = {graph.concepts[-1]: ["W" * 80, "two\nlines", ""]}
    pixels = np.asarray(draw_graph(graph, {}, [("W" * 80, 0)], words))
    assert (pixels[[0, -1]] == 255).all() and (pixels[:, [0, -1]] == 255).all()


def test_a_caption_is_drawn(graph):
    assert len({draw_graph(graph, {}, [], {}, f"day {day}").tobytes() for day in (1, 2)}) == 2


def test_other_scripts_are_drawn_and_not_boxes(graph):
    if font_file("火") == font_file("a"):
        pytest.skip("no font here has Chinese; .ci/run shows one to install")
    assert len({draw_graph(graph, {}, [], {"flames": [word]}).tobytes() for word in "火煙"}) == 2
