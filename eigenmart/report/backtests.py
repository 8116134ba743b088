"""The backtests' results in words, for the summary and the page alike."""

from collections.abc import Iterator

import polars as pl

from eigenmart.prices.coverage import MIN_COVERAGE
from eigenmart.report.blocks import Row
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count

# Drift alone takes a long-short book with no borrowing a little above 1.
_MIN_LEVERAGE = 1.05


def result_lines(performance: pl.DataFrame) -> Iterator[str]:
    """Each group of strategies that share their days and their benchmark, beside that yardstick over those days."""
    for group in performance.partition_by("first_date", "last_date", "is_ruined", "benchmark"):
        rows = group.to_dicts()
        first, benchmark = rows[0], rows[0]["benchmark"]
        days = f"backtest after costs since {first['first_date']}"
        days += f", to ruin on {first['last_date']}" if first["is_ruined"] else ""
        results = ", ".join(_result(row["strategy"], row["total_return"]) + _leverage(row) for row in rows)
        if first["benchmark_return"] is None:
            yield f"{days}: {results}{_stand_in(rows)}"
        elif has_whole_benchmark(first):
            yield f"{days}: {results}; benchmark {_result(benchmark, first['benchmark_return'])}"
        else:
            yield f"{days}: {results}"
            results = ", ".join(_result(row["strategy"], row["comparable_return"]) for row in rows)
            yield (
                f"while the benchmark has prices, {first['benchmark_first_date']} to {first['benchmark_last_date']}: "
                f"{results}; benchmark {_result(benchmark, first['benchmark_return'])}"
            )


def has_whole_benchmark(row: Row) -> bool:
    return (row["benchmark_first_date"], row["benchmark_last_date"]) == (row["first_date"], row["last_date"])


def survivor_lines(queries: ReportQueries, performance: pl.DataFrame) -> Iterator[str]:
    """Why the backtests are marked as using survivors, if they are."""
    lacks_leavers = performance["uses_survivors"].any()
    if performance["incomplete_days"].sum():
        [worst] = queries.rows("worst_coverage", since=performance["first_date"].min())
        lacks_leavers = not worst["has_leavers"]
        yield (
            f"the backtests use survivors, which flatters them: only {worst['n_priced']:,} of "
            f"{count(worst['n_members'], 'member')} have prices on {worst['date']}"
        )
        yield (
            f"under {MIN_COVERAGE:.0%} of the members have prices on {count(worst['n_days'], 'day')}, "
            f"the last of which is {worst['last_day']}"
        )
    if lacks_leavers:
        yield "with no record of past members, the backtests use today's survivors, which flatters them"


def _result(name: str | None, total_return: float) -> str:
    return f"{name} {total_return:+z,.0%}"


def _leverage(row: Row) -> str:
    return f" at {row['mean_leverage']:.1f}x leverage" if row["mean_leverage"] >= _MIN_LEVERAGE else ""


def _stand_in(rows: list[Row]) -> str:
    """With no benchmark, the yardstick is the members in equal weights."""
    if any(row["strategy"] == "equal" for row in rows):
        return ""
    if (equal := rows[0]["equal_weight_return"]) is None:
        return "; no benchmark"
    return f"; {_result('equal', equal)} over the same days"
