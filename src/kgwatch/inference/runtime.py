"""Saving an OpenVINO model, and running it from any thread, one core for each call."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kgwatch.errors import KgwatchError
from kgwatch.inference.compiled_cache import cached
from kgwatch.telemetry import switch_off_telemetry

if TYPE_CHECKING:
    import openvino


class CompiledModel:
    """`streams` calls can run side by side. Threads within one call would cost more CPU in all."""

    def __init__(
        self,
        path: Path,
        streams: int = 1,
        shape: list[int] | None = None,
        device: str = "CPU",
        weights: str = "",
    ) -> None:
        """Given `weights`, the SHA-256 of that file, the compiled model is kept between runs."""
        switch_off_telemetry()
        import openvino

        openvino.Type.f32.to_dtype()  # its first call deadlocks if two threads make it at once
        core = openvino.Core()
        if device != "CPU" and device not in core.available_devices:
            found = ", ".join(core.available_devices)
            raise KgwatchError(f"OpenVINO has no device {device!r} here, only {found}")
        options = _cpu_options(streams) if device == "CPU" else {}

        def make() -> openvino.CompiledModel:
            model = core.read_model(path)
            if shape:
                model.reshape(shape)
            return core.compile_model(model, device, options)

        is_cached = weights and device == "CPU"
        self._model = cached(core, path, weights, options, shape, make) if is_cached else make()
        self._local = threading.local()

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        return self._local.request.infer(list(inputs), share_inputs=True)[0]


def _cpu_options(streams: int) -> dict[str, object]:
    return {
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": streams,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": "f32",  # some CPUs would choose bf16
    }


def save_model(model: openvino.Model, path: Path) -> None:
    """The converter numbers its names across a process. The same model must give the same file."""
    import openvino

    model.set_friendly_name(path.stem)
    for number, node in enumerate(model.get_ordered_ops()):
        node.set_friendly_name(f"node{number}")
        for place, output in enumerate(node.outputs()):
            output.set_names({f"node{number}.{place}"})
    openvino.save_model(model, path, compress_to_fp16=False)
