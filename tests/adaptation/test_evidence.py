import numpy as np

from kgwatch.adaptation.evidence import find_trend
from kgwatch.inference.vocabulary import unit


def test_the_error_rate_is_the_stated_one_although_cameras_differ():
    """The second camera looks different, scores higher, and has lately been the busier one."""
    p_values = []
    for seed in range(300):
        random = np.random.default_rng(seed)
        cameras = np.arange(120) % 2
        points = unit(random.normal(size=(120, 8)) + 2 * cameras[:, None]).astype("f4")
        ages = np.floor(28 * random.random(120) ** (1 + cameras))
        scores = random.normal(size=120) + cameras
        p_values.append(find_trend(points, scores, ages, cameras, [7, 14], 0.05)[0])
    assert 0.02 < np.mean(np.array(p_values) <= 0.05) < 0.085
    assert 0.4 < np.mean(np.array(p_values) <= 0.5) < 0.6
