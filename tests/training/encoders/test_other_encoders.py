"""Tiny random ImageBind and CLIP models go through encoding, training, packaging and adaptation."""

import json

import pytest

from kgwatch.adaptation.settings import AdaptSettings
from kgwatch.api import Bundle, score_video
from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.dataset import Example
from kgwatch.evaluation.simulation.box import Setup
from kgwatch.evaluation.simulation.paper_adapter import TokenConcepts
from kgwatch.evaluation.simulation.shifts import before_shift
from kgwatch.graph.offline import bundled_graph
from kgwatch.inference.encoder import Encoder
from kgwatch.pipeline.embedding_cache import encode_video
from kgwatch.training.encoders import imagebind
from kgwatch.training.encoders.quantize import build_encoder
from kgwatch.training.encoders.text import TextEncoder
from kgwatch.training.package import package
from kgwatch.training.settings import TrainSettings
from tests.tiny_imagebind import write_tiny_imagebind


def save_as_clip(checkpoint, folder):
    imagebind.load_imagebind(checkpoint).save_pretrained(folder)
    imagebind.load_tokenizer(checkpoint).save_pretrained(folder)
    preprocessing = {"image_mean": imagebind.IMAGE_MEAN, "image_std": imagebind.IMAGE_STD}
    # As `processor.save_pretrained` writes it. Models on the hub have preprocessor_config.json.
    (folder / "processor_config.json").write_text(json.dumps({"image_processor": preprocessing}))
    return str(folder)


@pytest.mark.parametrize(("kind", "method"), [("imagebind", "paper"), ("folder", "grounded")])
def test_another_encoder_works_from_video_to_bundle(kind, method, synthetic, tmp_path):
    name, checkpoint = "imagebind", write_tiny_imagebind(tmp_path)
    if kind == "folder":
        name, checkpoint = save_as_clip(checkpoint, tmp_path / "clip"), None
    videos = read_catalogue(synthetic).videos
    text = TextEncoder(name, checkpoint, tmp_path)
    build_encoder(text, tmp_path / "encoder")
    encoder = Encoder(tmp_path / "encoder")
    examples = [Example(video, encode_video(video.path, encoder)) for video in videos]
    graphs, settings = [bundled_graph("Arson"), bundled_graph("Fighting")], TrainSettings(steps=10)
    setup = Setup(examples, graphs, encoder.spec, text, method, settings, AdaptSettings(), 0)

    package(setup.train_on(examples, graphs), examples, tmp_path / "encoder", tmp_path / "bundle")
    scores = [r.score for r in score_video(videos[0].path, Bundle.open(tmp_path / "bundle"))]
    assert len(scores) == 4
    assert len(set(scores)) > 1
    box = before_shift(setup, "Fighting")
    assert box.live("Arson", 0.5).reason
    assert all(box.words()["Fighting"].values())


def test_token_embeddings_give_the_concepts_and_read_back_as_their_words(tmp_path):
    text = TextEncoder("imagebind", write_tiny_imagebind(tmp_path), tmp_path)
    names = ["raised fists", "smoke"]
    tokens = TokenConcepts(names, text)
    vectors = tokens.vectors()
    assert vectors.detach().numpy() == pytest.approx(text(names), abs=1e-3)
    assert [words[0] for words in tokens.words(AdaptSettings())] == names
    vectors[0, 0].backward()
    assert tokens.values[0].grad.any()
    assert not tokens.values[1].grad.any()
