"""Running an OpenVINO model from any thread, one core for each call."""

import threading
from pathlib import Path

import numpy as np

from kgwatch.telemetry import switch_off_telemetry


class CompiledModel:
    """`streams` calls can run side by side. Threads within one call would cost more CPU in all."""

    def __init__(self, path: Path, streams: int = 1) -> None:
        switch_off_telemetry()
        import openvino

        openvino.Type.f32.to_dtype()  # its first call deadlocks if two threads make it at once
        self._model = openvino.Core().compile_model(
            path,
            "CPU",
            {
                "NUM_STREAMS": streams,
                "INFERENCE_NUM_THREADS": streams,
                "ENABLE_HYPER_THREADING": True,
                "ENABLE_CPU_PINNING": False,
                "INFERENCE_PRECISION_HINT": "f32",  # some CPUs would choose bf16
            },
        )
        self._local = threading.local()

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        return self._local.request.infer(list(inputs), share_inputs=True)[0]
