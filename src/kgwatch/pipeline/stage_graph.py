"""The stages and what each reads and writes. dvc.yaml and the Prefect flow both come from here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from kgwatch.pipeline import paths
from kgwatch.pipeline.inputs import data_inputs, encoder_inputs, graph_inputs, rule_inputs
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.tracking.runs import Link

_COMMON_CODE = "video data inference errors.py files.py pipeline/params.py pipeline/paths.py"
_FOOTAGE = "training/encoders pipeline/footage.py pipeline/cluster.py pipeline/embedding_cache.py"
_TRAINING = "graph yaml_tree.py training pipeline/outputs.py"


@dataclass(frozen=True)
class Stage:
    name: str
    """Also its command, and its module in `kgwatch.pipeline.stages`."""
    title: str
    code: str
    """The packages and modules of kgwatch that its results depend on, besides the common ones."""
    params: tuple[str, ...]
    outs: tuple[Path, ...]
    deps: tuple[Path, ...] = ()
    """Outputs of earlier stages."""
    inputs: tuple[Callable[[Params], Iterable[Path]], ...] = ()
    """The user's files, which the parameters point at."""
    tracker: str = ""
    """The module of `kgwatch.pipeline.tracking` that logs its outputs to MLflow."""

    @property
    def source(self) -> list[str]:
        return sorted(
            [f"pipeline/stages/{self.name}.py", *self.code.split(), *_COMMON_CODE.split()]
        )

    def run(self, params: Params) -> None:
        import_module(f"kgwatch.pipeline.stages.{self.name}").run(params)

    def log(self, params: Params) -> list[Link]:
        """Give MLflow what it lacks. This is apart from the work, so that an outage loses none."""
        if not self.tracker:
            return []
        return import_module(f"kgwatch.pipeline.tracking.{self.tracker}").log_stage(params)


STAGES = (
    Stage(
        name="prepare",
        title="Check and encode the videos",
        code=f"{_FOOTAGE} graph yaml_tree.py",
        inputs=(data_inputs, encoder_inputs),
        params=("data", "missions", "encoder", "checkpoint"),
        # With its pages among them, the stage runs again after refusing other data.
        outs=(paths.DATASET, paths.ENCODER, paths.EXAMPLES, paths.DATA_DOCS),
    ),
    Stage(
        name="kg",
        title="Generate the concept graphs",
        code="graph yaml_tree.py training/encoders pipeline/outputs.py",
        inputs=(graph_inputs, encoder_inputs),
        deps=(paths.DATASET,),
        params=("graph", "encoder", "checkpoint"),
        outs=(paths.GRAPHS, paths.GENERATION),
    ),
    Stage(
        name="train",
        title="Train the detector",
        code=_TRAINING,
        deps=(paths.DATASET, paths.EXAMPLES, paths.GRAPHS),
        params=("method", "seed", "train", "encoder", "checkpoint"),
        outs=(paths.MODEL,),
    ),
    Stage(
        name="package",
        title="Package and check the bundle",
        code=f"{_TRAINING} {_FOOTAGE}",
        deps=(paths.ENCODER, paths.EXAMPLES, paths.MODEL),
        params=(),
        outs=(paths.BUNDLE, paths.PACKAGING),
    ),
    Stage(
        name="evaluate",
        title="Measure the bundle on the test split",
        code=f"{_TRAINING} {_FOOTAGE} evaluation page.py",
        deps=(paths.DATASET, paths.EXAMPLES, paths.MODEL, paths.BUNDLE),
        params=("seed", "train"),  # a setting that leaves the bundle as it was still gets a run
        outs=(paths.METRICS, paths.VIDEOS, paths.MISTAKES, paths.PLOTS),
        tracker="detectors",
    ),
    Stage(
        name="simulate",
        title="Simulate shifts of trend",
        code=f"{_TRAINING} adaptation evaluation "
        "pipeline/cluster.py pipeline/shift_choice.py "
        "pipeline/tracking/shifts.py pipeline/tracking/snapshots.py",
        inputs=(rule_inputs,),
        deps=(paths.DATASET, paths.EXAMPLES, paths.GRAPHS),
        params=("method", "seed", "train", "adapt", "simulate", "encoder", "checkpoint"),
        outs=(paths.SHIFTS, paths.SHIFT_STEPS),
        tracker="shifts",
    ),
)


def parents_of(stage: Stage) -> list[Stage]:
    """The stages that it waits for, less those that it waits for through others."""
    earlier = leading_to(stage.name)[:-1]
    implied = {one.name for other in earlier for one in leading_to(other.name)[:-1]}
    return [one for one in earlier if one.name not in implied]


def leading_to(name: str) -> list[Stage]:
    """A stage, after all those that it needs."""
    needed: list[Stage] = []
    for stage in reversed(STAGES):
        if stage.name == name or any(set(stage.outs) & set(later.deps) for later in needed):
            needed.insert(0, stage)
    return needed
