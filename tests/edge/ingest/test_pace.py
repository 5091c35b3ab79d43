import pytest

from kgwatch.edge.ingest.pace import Pace


@pytest.mark.parametrize("speed", [0.5, 0.999, 1.001, 2])
def test_a_camera_whose_clock_drifts_piles_up_no_lag(speed):
    pace = Pace()
    lags = [pace.lag_s(now, speed * now, waited_s=0.8 * now) for now in range(86_400)]
    assert min(lags) >= -1e-6
    assert max(lags) <= 10 * abs(1 - speed)


def test_a_reader_that_never_waits_falls_behind():
    pace = Pace()
    lags = [pace.lag_s(now, 0.9 * now, waited_s=0.02 * now) for now in range(201)]
    assert lags[-1] == pytest.approx(20)
