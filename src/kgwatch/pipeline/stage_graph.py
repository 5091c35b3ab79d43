"""The stages and what each reads and writes. dvc.yaml and the Prefect flow both come from here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from kgwatch import workspace as at
from kgwatch.params import Params
from kgwatch.pipeline.inputs import data_inputs, encoder_inputs, graph_inputs

_COMMON_CODE = "video data encoders errors.py files.py inference.py params.py workspace.py"
_FOOTAGE = "stages/footage.py stages/cluster.py"
_BUNDLE = "graph model bundle stages/prepared.py"


@dataclass(frozen=True)
class Stage:
    name: str
    """Also its command, and its module in `kgwatch.stages`."""
    title: str
    code: str
    """The packages and modules of kgwatch that its results depend on, besides the common ones."""
    params: tuple[str, ...]
    outs: tuple[Path, ...]
    deps: tuple[Path, ...] = ()
    """Outputs of earlier stages."""
    inputs: tuple[Callable[[Params], Iterable[Path]], ...] = ()
    """The user's files, which the parameters point at."""

    @property
    def source(self) -> list[str]:
        return sorted([f"stages/{self.name}.py", *self.code.split(), *_COMMON_CODE.split()])

    def run(self, params: Params) -> None:
        import_module(f"kgwatch.stages.{self.name}").run(params)


STAGES = (
    Stage(
        name="prepare",
        title="Check and encode the videos",
        code=f"{_FOOTAGE} stages/kept_encoder.py",
        inputs=(data_inputs, encoder_inputs),
        params=("data", "missions", "encoder", "checkpoint"),
        outs=(at.DATASET, at.ENCODER, at.EXAMPLES),
    ),
    Stage(
        name="kg",
        title="Generate the concept graphs",
        code="graph stages/prepared.py",
        inputs=(graph_inputs, encoder_inputs),
        deps=(at.DATASET,),
        params=("graph", "encoder", "checkpoint"),
        outs=(at.GRAPHS, at.GENERATION),
    ),
    Stage(
        name="train",
        title="Train the detector",
        code="graph model stages/prepared.py",
        deps=(at.DATASET, at.EXAMPLES, at.GRAPHS),
        params=("method", "seed", "train", "encoder", "checkpoint"),
        outs=(at.MODEL,),
    ),
    Stage(
        name="package",
        title="Package and check the bundle",
        code=f"{_BUNDLE} {_FOOTAGE}",
        deps=(at.ENCODER, at.EXAMPLES, at.MODEL),
        params=(),
        outs=(at.BUNDLE, at.PACKAGING),
    ),
    Stage(
        name="evaluate",
        title="Measure the bundle on the test split",
        code=f"{_BUNDLE} {_FOOTAGE} edge/hysteresis.py "
        "experiments/metrics.py experiments/evaluation.py experiments/plots.py",
        deps=(at.DATASET, at.EXAMPLES, at.MODEL, at.BUNDLE),
        params=(),
        outs=(at.METRICS, at.PLOTS),
    ),
    Stage(
        name="simulate",
        title="Simulate shifts of trend",
        code=f"{_BUNDLE} adaptation experiments edge/hysteresis.py "
        "stages/cluster.py stages/shift_choice.py tracking/snapshots.py",
        deps=(at.DATASET, at.EXAMPLES, at.GRAPHS),
        params=("method", "seed", "train", "adapt", "simulate", "encoder", "checkpoint"),
        outs=(at.SHIFTS, at.SHIFT_STEPS),
    ),
)


def leading_to(name: str) -> list[Stage]:
    """A stage, after all those that it needs."""
    needed: list[Stage] = []
    for stage in reversed(STAGES):
        if stage.name == name or any(set(stage.outs) & set(later.deps) for later in needed):
            needed.insert(0, stage)
    return needed
