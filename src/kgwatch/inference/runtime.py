"""Saving an OpenVINO model, and running it from any thread, one core for each call."""

import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kgwatch.errors import KgwatchError
from kgwatch.telemetry import switch_off_telemetry

if TYPE_CHECKING:
    import openvino

_ACTIVATION_GROUP = 64
"""On a CPU with VNNI, this many activations share the scale with which they become int8."""


class CompiledModel:
    """`streams` calls can run side by side. Threads within one call would cost more CPU in all."""

    def __init__(
        self, path: Path, streams: int = 1, shape: list[int] | None = None, device: str = "CPU"
    ) -> None:
        switch_off_telemetry()
        import openvino

        openvino.Type.f32.to_dtype()  # its first call deadlocks if two threads make it at once
        core = openvino.Core()
        if device != "CPU" and device not in core.available_devices:
            found = ", ".join(core.available_devices)
            raise KgwatchError(f"OpenVINO has no device {device!r} here, only {found}")
        model = core.read_model(path)
        if shape:
            model.reshape(shape)
        options = _cpu_options(streams) if device == "CPU" else {}
        self._model = core.compile_model(model, device, options)
        self._local = threading.local()

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        return self._local.request.infer(list(inputs), share_inputs=True)[0]


def _cpu_options(streams: int) -> dict[str, object]:
    # OpenVINO looks for VNNI in the CPU's flags, and fails if oneDNN is told not to use it.
    group = 0 if os.environ.get("ONEDNN_MAX_CPU_ISA") else _ACTIVATION_GROUP
    return {
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": streams,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": "f32",  # some CPUs would choose bf16
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": group,
    }


def save_model(model: "openvino.Model", path: Path) -> None:
    """The converter numbers its names across a process. The same model must give the same file."""
    import openvino

    model.set_friendly_name(path.stem)
    for number, node in enumerate(model.get_ordered_ops()):
        node.set_friendly_name(f"node{number}")
        for place, output in enumerate(node.outputs()):
            output.set_names({f"node{number}.{place}"})
    openvino.save_model(model, path, compress_to_fp16=False)
