import pytest
import torch

from kgwatch.graph.concepts import ConceptGraph
from kgwatch.graph.offline import bundled_graph
from kgwatch.inference.graph_state import Layout, causal_windows
from kgwatch.training.networks.paper import PaperNetwork
from rig.literal import decide

SHALLOW = ConceptGraph("Small", (("a", "b"), ("c",)), (("a", "c"), ("b", "c")))
GRAPHS = [bundled_graph("Stealing"), SHALLOW, bundled_graph("Fall")]
LAYOUT = Layout(GRAPHS)
WIRING = torch.from_numpy(LAYOUT.edge_weights(GRAPHS))


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = PaperNetwork(LAYOUT, 12).double()
    for norm in network.norms:
        norm.weight.data.uniform_(1, 2)
        norm.variance.uniform_(0.3, 0.6)
        for values in (norm.bias.data, norm.mean):
            values.uniform_(-0.3, 0.3)
    for bias in (network.temporal.layer.self_attn.in_proj_bias, network.decision.bias):
        bias.data.normal_()
    return network


def test_scores_equal_the_literal_equations(network):
    features, concepts = torch.randn(40, 12).double(), torch.randn(LAYOUT.concepts, 12).double()
    windows = torch.from_numpy(causal_windows([33, 7], network.window))
    found = network.eval()(features, windows, concepts, WIRING.double()).softmax(1)
    assert found.std(0).min() > 1e-4, "the scores must depend on the frames"
    torch.testing.assert_close(found, decide(network, GRAPHS, concepts, features[windows]))


def test_training_gradients_equal_the_literal_equations(network):
    features, concepts = torch.randn(90, 12).double(), torch.randn(LAYOUT.concepts, 12).double()
    windows = torch.arange(90).view(3, 30)  # disjoint, so both see each frame once in the batch
    inputs = [concepts.requires_grad_(), *network.train().parameters()]
    literal = decide(network, GRAPHS, concepts, features[windows])[:, 0].sum()
    fast = network(features, windows, concepts, WIRING.double()).softmax(1)[:, 0].sum()
    torch.testing.assert_close(
        torch.autograd.grad(fast, inputs),
        torch.autograd.grad(literal, inputs),
        atol=1e-6,
        rtol=1e-4,
    )
