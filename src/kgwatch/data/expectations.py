"""Running Great Expectations on one table, and writing its Data Docs."""

import html
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgwatch.telemetry import switch_off_telemetry

# The stock pages fetch scripts and a tracked logo from other hosts. Ours name surveillance
# footage, so they may fetch nothing, and get the little style that they then lack.
_HEAD = """<head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px sans-serif; margin: 2em auto; max-width: 70em; color: #222; background: #fff }
table { border-collapse: collapse; margin: .5em 0 }
td, th { border-top: 1px solid #ddd; padding: .3em 1em; text-align: left; vertical-align: top }
img, footer, .navbar, .col-md-2, [data-toggle=collapse] { display: none !important }
.fa-check-circle::before { content: "passed "; color: green; font-style: normal }
.fa-times::before { content: "failed "; color: crimson; font-style: normal }
</style>"""


@dataclass(frozen=True)
class Rule:
    """The range that a column must stay in, and what to say of a row that leaves it."""

    description: str
    column: str
    message: str
    """A format string over the row's columns."""
    least: float | None = None
    most: float | None = None
    fatal: bool = True


def validate(
    title: str, rows: Sequence[dict[str, Any]], rules: Sequence[Rule], docs: Path
) -> tuple[list[str], list[str]]:
    """What broke the fatal rules, and what broke the others. Each row needs a `name`."""
    switch_off_telemetry()
    import great_expectations as gx
    import pandas as pd

    # Data Docs put values into their HTML as they are.
    table = pd.DataFrame(rows).map(lambda v: html.escape(v) if isinstance(v, str) else v)
    context = _context(docs.absolute())
    asset = context.data_sources.add_pandas("kgwatch").add_dataframe_asset(title)
    definition = gx.ValidationDefinition(
        name=title,
        data=asset.add_batch_definition_whole_dataframe("all"),
        suite=context.suites.add(gx.ExpectationSuite(title, [_expectation(r) for r in rules])),
    )
    outcome = context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": table.assign(row=range(len(table)))},
        result_format={
            "result_format": "COMPLETE",
            "unexpected_index_column_names": ["name", "row"],
            "return_unexpected_index_query": False,
        },
    )
    shutil.rmtree(docs / "validations" / title, ignore_errors=True)
    context.build_data_docs(build_index=False)
    _finish_pages(docs)

    results = {result.expectation_config.description: result.result for result in outcome.results}
    problems: list[str] = []
    notes: list[str] = []
    for rule in rules:
        broken = [rows[at["row"]] for at in results[rule.description]["unexpected_index_list"]]
        messages = dict.fromkeys(rule.message.format(**row) for row in broken)
        (problems if rule.fatal else notes).extend(messages)
    return problems, notes


def _expectation(rule: Rule) -> Any:
    import great_expectations.expectations as gxe
    from great_expectations.expectations.metadata_types import FailureSeverity

    return gxe.ExpectColumnValuesToBeBetween(
        column=rule.column,
        min_value=rule.least,
        max_value=rule.most,
        description=rule.description,
        severity=FailureSeverity.CRITICAL if rule.fatal else FailureSeverity.WARNING,
    )


def _context(docs: Path) -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(docs)}
    site = {"class_name": "SiteBuilder", "show_how_to_buttons": False, "store_backend": backend}
    config.data_docs_sites = {"checks": site}
    return gx.get_context(project_config=config, mode="ephemeral")


def _finish_pages(docs: Path) -> None:
    """Make the pages self-contained, with an index that needs no script."""
    shutil.rmtree(docs / "static", ignore_errors=True)
    for page in [*docs.glob("expectations/*.html"), *docs.glob("validations/**/*.html")]:
        text = page.read_text(encoding="utf-8")
        if _HEAD not in text:
            page.write_text(text.replace("<head>", _HEAD, 1), encoding="utf-8")
    results = sorted(page.relative_to(docs) for page in docs.glob("validations/**/*.html"))
    links = [f'<li><a href="{page.as_posix()}">{page.parts[1]}</a></li>' for page in results]
    body = f"<title>Data checks</title></head><h1>Data checks</h1><ul>{''.join(links)}</ul>"
    (docs / "index.html").write_text(f"<!DOCTYPE html>{_HEAD}{body}\n", encoding="utf-8")
