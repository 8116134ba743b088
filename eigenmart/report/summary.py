"""The few lines that a person wants to read after a run, taken from the published warehouse."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from duckdb import DuckDBPyConnection

from eigenmart.report.backtests import result_lines, survivor_lines
from eigenmart.report.blocks import Row
from eigenmart.report.books import book_lines
from eigenmart.report.issues import issue_outcome
from eigenmart.report.queries import ReportQueries
from eigenmart.report.signals import verdict_lines
from eigenmart.warehouse.older_releases import open_in_this_format
from eigenmart.warehouse.past_runs import kept_runs
from eigenmart.warehouse.releases import DATABASE
from eigenmart.words import count, some

_PROBLEM_WORDS = {"failed": "failed to download", "stale": "stale", "no_prices": "without prices"}
_LEFT_OUT_WORDS = {
    "n_unpriced": "without prices",
    "n_delisted": "delisted",
    "n_short": "with under 90% of the returns",
    "n_constant": "with no movement",
}
_POSSIBLE_SPLIT_CURE = "decide each in the overrides file, with its ratio as split, or 1 if the move was real"


def summarize(home: Path) -> str:
    with open_in_this_format(home) as connection:
        queries = ReportQueries(connection, "summary")
        universes = queries.rows("universes")
        lines = list(book_lines(connection)) if any(row["has_books"] for row in universes) else []
        lines += [line for universe in universes for line in _universe_lines(queries, universe)]
        run_id = kept_runs(connection)[-1]
    return "\n".join([*lines, f"Run {run_id} is published in {home / DATABASE}"])


def new_alerts(connection: DuckDBPyConnection, last_days: dict[str, date]) -> list[str]:
    """One line for each alert that started after its universe's day in `last_days`."""
    queries = ReportQueries(connection, "summary")
    return [
        f"{name}: {row['kind']} in {row['basket']} on {row['started_on']}, a {row['direction']} of "
        f"{abs(row['peak_score']):.1f} standard deviations{'' if row['is_active'] else ', over by now'}"
        for name in queries.frame("universes")["universe"]
        for row in queries.rows("new_alerts", universe=name, day=last_days.get(name))
    ]


def _universe_lines(queries: ReportQueries, universe: Row) -> Iterator[str]:
    name, day = universe["universe"], universe["last_day"]
    queries = queries.given(universe=name, day=day)
    if universe["status"] == "removed":
        yield f"{name}: no longer in the settings, so its rows are retired. Earlier runs still show them."
    elif universe["status"] == "failed":
        yield f"{name}: NOT UPDATED{f', still at {day}' if day else ''}. {universe['error']}"
    else:
        simulated = " (simulated prices)" if universe["is_simulated"] else ""
        sizes = f"{count(universe['n_members'], 'member')}, {count(universe['n_days'], 'trading day')}"
        behind = f" ({count(n, 'close')} behind)" if (n := universe["n_closes_behind"]) else ""
        yield f"{name}{simulated}: data through {day}{behind}, {sizes}; {universe['causes'] or 'nothing new'}"
        sections = {
            "Coherence": _coherence(queries),
            "Structure": _structure(queries),
            "Signals": verdict_lines(queries.rows("signals")),
            "Portfolios": _portfolios(queries, universe),
            "Problems": _problems(queries, universe),
            "Notes": dict.fromkeys(line for row in queries.rows("notes") for line in row["note"].splitlines()),
        }
        for title, lines in sections.items():
            for number, line in enumerate(lines):
                yield f"  {'' if number else title:<11} {line}"
    yield ""


def _coherence(queries: ReportQueries) -> Iterator[str]:
    for row in queries.rows("coherence"):
        yield (
            f"{row['excess_coherence']:.2f} above noise over {row['window_days']} days, "
            f"higher than on {row['share_below']:.0%} of past days"
        )
    if alerts := [_alert(row) for row in queries.rows("alerts")]:
        yield f"ALERT: {some(alerts, 3)}"


def _alert(row: Row) -> str:
    return f"{row['kind']} in {row['basket']} since {row['started_on']} (a {row['direction']})"


def _structure(queries: ReportQueries) -> Iterator[str]:
    for row in queries.rows("studies"):
        factors, kept = count(row["n_factors"], "factor"), row["representatives"] or []
        if row["study"] != "returns":
            yield f"{row['study']}: {factors} in {row['n_variables']} indicators; keep {some(kept, 4)}"
        else:
            explained = f", explaining {row['explained']:.0%} of the variance" if row["labels"] else ""
            yield f"{count(len(kept), 'cluster')} and {factors} in {row['n_variables']} symbols{explained}"
            if row["n_regressed"]:
                abroad = count(row["n_regressed"], "symbol")
                yield f"the factors use daily returns, and {abroad} from another time zone got loadings by regression"
            elif row["return_days"] > 1:
                yield f"from {row['return_days']}-day returns, since the markets close at different hours"
            if row["labels"]:
                yield f"factors: {some(row['labels'], 3, '; ')}"
        if not row["labels"]:
            yield row["note"]
    for row in queries.rows("left_out"):
        reasons = ", ".join(f"{row[name]:,} {words}" for name, words in _LEFT_OUT_WORDS.items() if row[name])
        share = f"{row['n_left_out']:,} of {count(row['n_members'], 'member')}"
        yield f"the study of {row['date']} leaves out {share}: {reasons}"
        if row["n_earlier"]:
            yield f"over a tenth are also left out on {count(row['n_earlier'], 'earlier date')}; see study_exclusions"


def _portfolios(queries: ReportQueries, universe: Row) -> Iterator[str]:
    page_queries = queries.of("report")
    performance = page_queries.frame("performance")
    yield from list(_rebalances(queries, universe)) or ["no trades due"] * bool(performance.height)
    yield from result_lines(performance)
    yield from survivor_lines(page_queries, performance)


def _rebalances(queries: ReportQueries, universe: Row) -> Iterator[str]:
    for row in queries.rows("trades"):
        size = f"{row['turnover']:.0%} of the account"
        yield f"REBALANCE {row['strategy']} at the next close: {count(row['n_trades'], 'trade')}, {size}"
    for row in queries.of("books").rows("orders"):
        if row["universe"] == universe["universe"] and row["is_overdue"]:
            yield f"REBALANCE {row['strategy']} of {row['date']} is still open for {row['portfolio']}: see above"
    for row in queries.rows("caught_up"):
        yield f"REBALANCE {some(row['strategies'])} was due on {row['date']}, between two runs: see latest_trades"


def _problems(queries: ReportQueries, universe: Row) -> list[str]:
    troubled = queries.rows("troubled_books") if universe["has_books"] else []
    lines = [f"the book {row['portfolio']} {row['trouble']}: see above" for row in troubled]
    lines += [
        f"{count(len(row['symbols']), 'symbol')} {_PROBLEM_WORDS[row['kind']]}: {some(row['symbols'], 5)}"
        for row in queries.rows("symbol_problems")
    ]
    if gone := [f"{row['symbol']} on {row['gone_on']}" for row in queries.rows("new_delistings")]:
        lines.append(f"{count(len(gone), 'symbol')} taken as delisted, and turned to cash: {some(gone, 3)}")
    for row in queries.rows("new_issues"):
        kind, outcome = row["kind"].replace("_", " "), issue_outcome(row["kind"], row["is_excluded"])
        lines.append(f"{kind}: {count(row['n_bars'], 'bar')} {outcome} ({some(row['symbols'])}), last on {row['day']}")
        lines += [_POSSIBLE_SPLIT_CURE] * (row["kind"] == "possible_split")
    return lines or ["none new"]
