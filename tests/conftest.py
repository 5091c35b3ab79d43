from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kgwatch.telemetry import switch_off_telemetry

switch_off_telemetry()

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

CHECKOUT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def real_data():
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real surveillance data is not at {folder}")
    return folder
