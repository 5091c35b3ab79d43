from collections import Counter

from kgwatch.graph.concepts import concept_key, name_fault
from kgwatch.graph.lexicon import load_lexicon


def test_phrases_are_short_distinct_and_fit_to_be_concepts():
    texts = [phrase.text for phrase in load_lexicon()]
    assert len({concept_key(text) for text in texts}) == len(texts) >= 1200
    assert [text for text in texts if name_fault(text) or not 2 <= len(text.split()) <= 6] == []


def test_each_domain_has_harmful_and_everyday_phrases():
    counts = Counter((phrase.domain, phrase.harmful) for phrase in load_lexicon())
    for domain in ("streets", "shops", "homes", "traffic", "care", "industry"):
        assert 50 <= counts[domain, True] < counts[domain, False]
