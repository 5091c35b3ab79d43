"""Running Great Expectations on one table, and keeping what it finds."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgwatch.data.data_docs import DataDocs, Finding
from kgwatch.telemetry import switch_off_telemetry

_IDENTIFYING = ("name", "origin", "group", "split")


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
    title: str, rows: Sequence[Mapping[str, Any]], rules: Sequence[Rule], docs: DataDocs
) -> tuple[list[str], list[str]]:
    """What broke the fatal rules, and what broke the others. Each row needs a `name`."""
    switch_off_telemetry()
    import great_expectations as gx
    import pandas as pd

    table = pd.DataFrame([{key: _for_html(value) for key, value in row.items()} for row in rows])
    context = _context(docs.folder.absolute())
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
            "unexpected_index_column_names": [*(c for c in _IDENTIFYING if c in table), "row"],
            "return_unexpected_index_query": False,
        },
    )
    context.build_data_docs(build_index=False)

    results = {result.expectation_config.description: result.result for result in outcome.results}
    problems: list[str] = []
    notes: list[str] = []
    for rule in rules:
        broken = [rows[at["row"]] for at in results[rule.description]["unexpected_index_list"]]
        found = [Finding(rule.message.format(**row), rule.fatal, row) for row in broken]
        docs.findings += found
        (problems if rule.fatal else notes).extend(dict.fromkeys(one.message for one in found))
    return problems, notes


def _for_html(value: object) -> object:
    """Great Expectations puts values into its pages as they are."""
    if isinstance(value, str):
        return html.escape(value.encode(errors="backslashreplace").decode())
    return value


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
