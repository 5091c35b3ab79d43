import av
import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from kgwatch.training.encoders.towers import load_towers
from kgwatch.training.encoders.vision import ImageTower


def test_a_picture_embeds_as_a_video_of_it_does_in_the_original(synthetic):
    towers = load_towers("microsoft/xclip-base-patch32")
    tower, pictures = ImageTower(towers), []
    for label in ("Normal", "Fighting", "Arson"):
        with av.open(synthetic / label / "000.mp4") as video:
            pictures.append(next(video.decode(video=0)).reformat(224, 224, "rgb24").to_ndarray())
    images = torch.from_numpy(np.stack(pictures))
    pixels = (images / 255 - torch.tensor(towers.mean)) / torch.tensor(towers.std)
    pixels = pixels.permute(0, 3, 1, 2)
    frames = towers.model.config.vision_config.num_frames
    original = towers.model.vision_model(pixels.repeat_interleave(frames, 0)).pooler_output
    wanted, found = towers.model.visual_projection(original[::frames]), tower(images)
    assert cosine_similarity(found, wanted).min() > 0.98
    assert cosine_similarity(found - found.mean(0), wanted - wanted.mean(0)).min() > 0.98
