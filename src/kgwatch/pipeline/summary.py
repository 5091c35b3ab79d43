"""The few lines that end a run."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from kgwatch.pipeline import paths
from kgwatch.pipeline.stage_graph import STAGES, Stage

_MODELS = ("static", "adapted", "retrained")
_TELLING_HOURS = 3  # with no false alert in these, the 95% bound is one an hour


def run_summary() -> str:
    program = "kgwatch" if shutil.which("kgwatch") else sys.argv[0]
    places = [
        f"Bundle        {paths.BUNDLE}/ (try: {program} score VIDEO --bundle {paths.BUNDLE})",
        f"Reports       {paths.METRICS.parent}/ (misses and false events: {paths.MISTAKES})",
        f"MLflow        {program} ui",
    ]
    return _summary(STAGES, places)


def stage_summary(stage: Stage) -> str:
    return _summary([stage], [f"Output        {', '.join(map(str, stage.outs))}"])


def _summary(stages: Sequence[Stage], places: list[str]) -> str:
    outs, figures = [out for stage in stages for out in stage.outs], []
    if paths.METRICS in outs:
        figures += detection_lines(paths.read_json(paths.METRICS))
    if paths.SHIFTS in outs:
        figures += map(_shift_line, paths.read_json(paths.SHIFTS)["shifts"])
    if figures and paths.read_json(paths.DATASET)["synthetic"]:
        places = [
            *places,
            "These figures come from synthetic video, and say nothing about real footage.",
            "Give your own with `kgwatch run --data PATH` or `make run DATA=PATH`.",
        ]
    return "\n".join(figures + places)


def detection_lines(report: Mapping[str, Any]) -> list[str]:
    videos = sum(count["videos"] for count in report["counts"].values())
    lines = [
        f"Data          {report['data']}, {videos} test videos, scored by {report['unit']}",
        *_event_lines(report),
        f"AUC           {with_interval(report, 'auc')}",
    ]
    if report["within_video_auc"] is not None:
        lines.append(f"Within video  {with_interval(report, 'within_video_auc')}")
    classes = [f"{name} {auc:.3f}" for name, auc in report["class_auc"].items() if auc is not None]
    if classes:
        mean = with_interval(report, "mean_class_auc")
        lines.append(f"Class AUC     mean {mean}: {', '.join(classes)}")
    return lines


def caught_in_words(figures: Mapping[str, Any]) -> str:
    incidents = figures["incidents"]
    words = f"{incidents['caught']} of {incidents['total']}"
    delay_s = incidents["median_delay_s"]
    return words if delay_s is None else f"{words}, after a median of {delay_s:.1f} s"


def _event_lines(report: Mapping[str, Any]) -> list[str]:
    """What a new camera would do with default settings, and then at other rates."""
    alerts, named = report["false_alerts"], report["incidents"]["rightly_named"]
    lines = [f"Caught        {caught_in_words(report)}; {named} under their own mission"]
    if alerts["hours"]:
        lines.append(
            f"False alerts  {alerts['alerts']} in {60 * alerts['hours']:.1f} minutes of normal "
            f"video (at most {alerts['per_hour_bound']:.1f} an hour, with 95% confidence)"
        )
    if alerts["hours"] < _TELLING_HOURS:
        lines.append(
            f"              Too little normal video to know: one false alert an hour takes "
            f"{_TELLING_HOURS} hours to show"
        )
    lines.append(f"              {'To deploy':30}{'Threshold':11}{'False':7}Caught")
    for point in report["operating_points"]:
        lines.append(
            f"              {point['setting']:30}{point['threshold']:<11.6g}"
            f"{point['false_alerts']['alerts']:<7}{caught_in_words(point)}"
        )
    return lines


def _shift_line(shift: Mapping[str, Any]) -> str:
    aucs = ", ".join(f"{model} {_auc(shift[f'{model}_auc'])}" for model in _MODELS)
    words = ", ".join(shift["runs"][0]["gained_words"])
    line = f"Shift         {shift['from']} -> {shift['to']}: AUC {aucs}"
    return f"{line}\n              words gained: {words}" if words else line


def with_interval(report: Mapping[str, Any], name: str) -> str:
    interval = report[f"{name}_interval"]
    return _auc(report[name]) + (" ({:.3f} to {:.3f})".format(*interval) if interval else "")


def _auc(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"
