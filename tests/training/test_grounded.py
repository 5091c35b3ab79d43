import itertools

import numpy as np
import torch

from kgwatch.graph.concepts import MAX_DEPTH, ConceptGraph
from kgwatch.graph.offline import bundled_graph
from kgwatch.inference.graph_state import Layout, causal_windows
from kgwatch.training.networks.grounded import GroundedNetwork


def logits(graphs, concepts, features):
    layout = Layout(graphs)
    network = GroundedNetwork(layout)
    arrays = (
        features,
        causal_windows([len(features)], network.window),
        concepts,
        layout.edge_weights(graphs),
    )
    return network(*map(torch.tensor, arrays)).detach().numpy()


def test_a_score_is_the_mean_odds_of_the_paths():
    graph = ConceptGraph("M", (("a", "b"), ("c", "d")), (("a", "c"), ("b", "c"), ("b", "d")))
    a, b, c, d = evidence = np.array([0.3, -0.2, 0.5, 0.1], np.float32)
    found = logits([graph], np.c_[evidence, np.zeros(4, "f4")], np.ones((1, 1), "f4"))
    odds = ((np.exp(a + c) + np.exp(b + c)) / 2 + np.exp(b + d)) / 2
    np.testing.assert_allclose(found, [[0, np.log(odds)]], atol=1e-3)


def test_a_mission_scores_alike_alone_and_beside_others():
    random = np.random.default_rng(0)
    graphs = [bundled_graph("Arson"), ConceptGraph("Flat", (("x", "y"),), ())]
    concepts, features = random.normal(size=(16, 6)).astype("f4"), random.random((9, 5), "f4")
    together = logits(graphs, concepts, features)
    np.testing.assert_allclose(
        together[:, 1], logits(graphs[:1], concepts[:14], features)[:, 1], 1e-5
    )
    np.testing.assert_allclose(
        together[:, 2], logits(graphs[1:], concepts[14:], features)[:, 1], 1e-5
    )


def test_extreme_evidence_in_the_deepest_graph_stays_finite():
    names = [f"n{level}" for level in range(MAX_DEPTH)]
    graph = ConceptGraph("Deep", [(n,) for n in names], list(itertools.pairwise(names)))
    found = logits([graph], np.ones((MAX_DEPTH, 2), "f4"), np.array([[1e6], [-1e6]], "f4"))
    assert np.isfinite(found).all()
