"""The few lines that a person wants to read after a run, taken from the published warehouse."""

from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from tasks.words import count, some
from warehouse.releases import DATABASE, open_release
from warehouse.sql_files import read_sql

Row = dict[str, Any]
Ask = Callable[[str], list[Row]]

_PROBLEM_WORDS = {"failed": "failed to download", "stale": "stale", "no_prices": "without prices"}
_ISSUE_WORDS = {"possible_split": "looks like a split that the source does not list"}


def summarize(home: Path) -> str:
    with open_release(home) as connection:
        lines = [line for universe in _rows(connection, "universes") for line in _universe_lines(connection, universe)]
        [(run_id,)] = connection.sql(read_sql("queries/last_run")).fetchall()
    return "\n".join([*lines, f"Run {run_id} is published in {home / DATABASE}"])


def new_alerts(home: Path, last_days: dict[str, date]) -> list[str]:
    """One line for each alert that started after its universe's day in `last_days`."""
    with open_release(home) as connection:
        return [
            f"{name}: {row['kind']} in {row['basket']} on {row['started_on']}, "
            f"{row['peak_score']:+.1f} standard deviations{'' if row['is_active'] else ', over by now'}"
            for name, _ in connection.sql(read_sql("queries/stored_universes")).fetchall()
            for row in _rows(connection, "new_alerts", universe=name, day=last_days.get(name))
        ]


def _rows(connection: DuckDBPyConnection, name: str, **parameters: Any) -> list[Row]:
    query = read_sql(f"queries/summary/{name}")
    result = connection.sql(query, params={key: value for key, value in parameters.items() if f"${key}" in query})
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def _universe_lines(connection: DuckDBPyConnection, universe: Row) -> Iterator[str]:
    name, day = universe["universe"], universe["last_day"]

    def ask(query: str) -> list[Row]:
        return _rows(connection, query, universe=name, day=day)

    if universe["status"] == "removed":
        yield f"{name}: no longer in the settings, so its rows are retired. Earlier runs still show them."
    elif universe["status"] == "failed":
        yield f"{name}: NOT UPDATED{f', still at {day}' if day else ''}. {universe['error']}"
    else:
        simulated = " (simulated prices)" if universe["is_simulated"] else ""
        sizes = f"{count(universe['n_members'], 'member')}, {count(universe['n_days'], 'trading day')}"
        yield f"{name}{simulated}: data through {day}, {sizes}; {universe['causes'] or 'nothing new'}"
        sections = {
            "Coherence": _coherence(ask),
            "Structure": _structure(ask),
            "Portfolios": _portfolios(ask, universe["uses_survivors"]),
            "Problems": _problems(ask),
            "Notes": dict.fromkeys(line for row in ask("notes") for line in row["note"].splitlines()),
        }
        for title, lines in sections.items():
            for number, line in enumerate(lines):
                yield f"  {'' if number else title:<11} {line}"
    yield ""


def _coherence(ask: Ask) -> Iterator[str]:
    for row in ask("coherence"):
        yield (
            f"{row['excess_coherence']:.2f} above noise over {row['window_days']} days, "
            f"higher than on {row['share_below']:.0%} of past days"
        )
    if alerts := [f"{row['kind']} in {row['basket']} since {row['started_on']}" for row in ask("alerts")]:
        yield f"ALERT: {some(alerts, 3)}"


def _structure(ask: Ask) -> Iterator[str]:
    for row in ask("studies"):
        factors, kept = count(row["n_factors"], "factor"), row["representatives"] or []
        if row["study"] != "returns":
            yield f"{row['study']}: {factors} in {row['n_variables']} indicators; keep {some(kept, 4)}"
        else:
            explained = f", explaining {row['explained']:.0%} of the variance" if row["labels"] else ""
            yield f"{count(len(kept), 'cluster')} and {factors} in {row['n_variables']} symbols{explained}"
            if row["labels"]:
                yield f"factors: {some(row['labels'], 3, '; ')}"
        if not row["labels"]:
            yield row["note"]


def _portfolios(ask: Ask, uses_survivors: bool) -> Iterator[str]:
    trades, backtests = ask("trades"), ask("backtests")
    for row in trades:
        size = f"{row['turnover']:.0%} of the account"
        yield f"REBALANCE {row['strategy']} at the next close: {count(row['n_trades'], 'trade')}, {size}"
    if backtests and not trades:
        yield "no trades due"
    for first_date in sorted({row["first_date"] for row in backtests}):
        results = [f"{row['strategy']} {row['nav'] - 1:+.0%}" for row in backtests if row["first_date"] == first_date]
        yield f"backtest after costs since {first_date}: {', '.join(results)}"
    if backtests and uses_survivors:
        yield "with no record of past members, the backtests use today's survivors, which flatters them"


def _problems(ask: Ask) -> list[str]:
    lines = [
        f"{count(len(row['symbols']), 'symbol')} {_PROBLEM_WORDS[row['kind']]}: {some(row['symbols'], 5)}"
        for row in ask("symbol_problems")
    ]
    for row in ask("new_issues"):
        kind = _ISSUE_WORDS.get(row["kind"], row["kind"].replace("_", " "))
        outcome = "kept out" if row["is_excluded"] else "flagged and left in"
        lines.append(f"{kind}: {count(row['n_bars'], 'bar')} {outcome} ({some(row['symbols'])}), last on {row['day']}")
    return lines or ["none new"]
