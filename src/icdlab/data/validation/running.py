"""Running expectations through a Checkpoint, in a project of Great Expectations that stays in the workspace."""

from collections.abc import Sequence
from contextlib import chdir
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from icdlab.data.validation.data_docs import make_offline
from icdlab.data.validation.expectations import Expectation
from icdlab.data.validation.results import CheckResult
from icdlab.errors import IcdlabError
from icdlab.files.atomic import remove

DATA_DOCS = "data-docs"
TABLES = Path("gx/tables")
BOUNDS = {"min_value": "at least", "max_value": "at most"}


def validate(tables: dict[str, pd.DataFrame], expectations: Sequence[Expectation], out: Path) -> list[CheckResult]:
    """A result per expectation. `out` gets the project under `gx/`, with the tables, and the Data Docs."""
    configured = [_configure(own, place, tables[own.table]) for place, own in enumerate(expectations)]
    by_table = {
        name: [made for made, own in zip(configured, expectations, strict=True) if own.table == name] for name in tables
    }
    with chdir(out):  # so that the project names its tables by a relative path, and can be moved
        suites = _run_checkpoint(tables, by_table)
    passed = {suite.suite_name: suite.success for suite in suites}
    make_offline(out / "gx/uncommitted/data_docs/local_site", out / DATA_DOCS, passed)
    for generated in ("uncommitted/data_docs", "plugins", ".gitignore"):
        remove(out / "gx" / generated)
    found = {result.expectation_config.meta["place"]: result for suite in suites for result in suite.results}
    return [_result(own, found[place], tables[own.table]) for place, own in enumerate(expectations)]


def _run_checkpoint(tables: dict[str, pd.DataFrame], expectations: dict[str, list[Any]]) -> list[Any]:
    """Makes a project in the working folder, and returns the result of each table's suite."""
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="file", project_root_dir=Path.cwd())
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    TABLES.mkdir()
    source, definitions = context.data_sources.add_pandas_filesystem("cohort", base_directory=TABLES), []
    for name, table in tables.items():
        table.to_parquet(TABLES / f"{name}.parquet", index=False)
        batch = source.add_parquet_asset(name).add_batch_definition_path(name, path=f"{name}.parquet")
        suite = context.suites.add(gx.ExpectationSuite(name, expectations[name]))
        definition = gx.ValidationDefinition(name=name, data=batch, suite=suite)
        definitions.append(context.validation_definitions.add(definition))
    actions = [gx.checkpoint.UpdateDataDocsAction(name="Data Docs")]
    checkpoint = gx.Checkpoint(
        name="cohort", validation_definitions=definitions, actions=actions, result_format="BASIC"
    )
    return list(context.checkpoints.add(checkpoint).run().run_results.values())


def _configure(expectation: Expectation, place: int, table: pd.DataFrame) -> Any:
    from great_expectations.exceptions import ExpectationNotFoundError
    from great_expectations.expectations.registry import get_expectation_impl

    column = expectation.kwargs.get("column")
    if column is not None and column not in table:
        raise IcdlabError(f"{expectation.name}: that table's columns are {', '.join(table.columns)}")
    cause = f" If it fails: {expectation.cause}" if expectation.cause else ""
    description = f"{expectation.name}: expected {_expected(expectation.kwargs)}.{cause}"
    own = {
        "meta": {"place": place},
        "description": escape(description).replace("$", "&#36;"),  # Data Docs take it as a template of HTML
        "severity": "critical" if expectation.blocking else "warning",
    }
    try:
        return get_expectation_impl(expectation.type)(**expectation.kwargs | own)
    except ExpectationNotFoundError:
        raise IcdlabError(f"{expectation.name}: Great Expectations has no {expectation.type}") from None
    except ValueError as error:  # it has seen only the user's arguments
        raise IcdlabError(f"{expectation.name}: {' '.join(str(error).split())}") from None


def _result(expectation: Expectation, found: Any, table: pd.DataFrame) -> CheckResult:
    return CheckResult(
        expectation=expectation.name,
        expected=_expected(expectation.kwargs),
        observed=_observed(expectation, found.result or {}, table),
        passed=bool(found.success),
        blocking=expectation.blocking,
        cause=expectation.cause,
    )


def _expected(kwargs: dict[str, Any]) -> str:
    given = {key: value for key, value in kwargs.items() if key != "column" and value is not None}
    if given.keys() == BOUNDS.keys() and given["min_value"] == given["max_value"]:
        return _shown(given["min_value"])
    return " and ".join(f"{BOUNDS.get(key, key)} {_shown(value)}" for key, value in given.items()) or "no exception"


def _observed(expectation: Expectation, result: dict[str, Any], table: pd.DataFrame) -> str:
    if "unexpected_count" in result:
        return f"{result['unexpected_count']:,} rows that are otherwise"
    if "observed_value" not in result:
        return "nothing, since it could not be computed"
    value, column = result["observed_value"], expectation.kwargs.get("column")
    if expectation.table == "labels" and expectation.type.startswith(("expect_column_min_", "expect_column_max_")):
        return f"{_shown(value)} ({table['code'][(table[column] == value).idxmax()]})"
    return _shown(value)


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
