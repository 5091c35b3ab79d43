import numpy as np
import pytest

from kgwatch.graph.lexicon import load_lexicon
from kgwatch.graph.offline import lexicon_graph


@pytest.mark.parametrize(
    ("depth", "width", "widths"),
    [(3, 6, [6, 5, 3]), (1, 4, [4]), (2, 1, [1, 1]), (6, 40, [40, 36, 32, 28, 24, 20])],
)
def test_levels_narrow_toward_the_missions_own_words(depth, width, widths):
    graph = lexicon_graph("CarOnFire", depth, width, None)
    assert [len(level) for level in graph.levels] == widths
    assert graph.levels[-1][0] == "car on fire"


def test_without_a_text_tower_spelling_decides():
    assert "flooded street" in lexicon_graph("Flooding", 3, 6, None).concepts


def test_the_embedding_decides_the_phrases_and_their_edges():
    topics = {"zzz": [9, 4], "stray cat crossing": [9, 7], "feeding a pet": [9, -2]}
    topics |= {"cat on a windowsill": [5, 9], "fox crossing a lawn": [3, 9]}
    assert topics.keys() - {phrase.text for phrase in load_lexicon()} == {"zzz"}

    def embed(texts):
        return np.array([[*topics.get(text, [0, 0]), text not in topics] for text in texts], float)

    graph = lexicon_graph("Zzz", 2, 3, embed)

    assert set(graph.concepts) == set(topics)
    assert graph.parents_of("zzz") == ("feeding a pet",)
