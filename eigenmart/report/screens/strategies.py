"""The strategies: how they have done, what they are to trade, and what they hold."""

import polars as pl

from eigenmart.report.backtests import has_whole_benchmark, survivor_lines
from eigenmart.report.blocks import Block, Chart, Column, Figure, Heading, Notice, Row, TableBlock, anchor
from eigenmart.report.figures import BLUE, INK, SERIES, axis, history, line
from eigenmart.report.formatting import sentence
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.composition import composition_chart
from eigenmart.report.screens.report_card import report_card
from eigenmart.words import count

_MOST_COMPONENTS = 10
_SYMBOL = Column("symbol", "Symbol", note=Column("name", "Name"))


def strategy_blocks(queries: ReportQueries, universe: Row, trades: list[Row], cards: list[Row]) -> list[Block]:
    performance, targets = queries.frame("performance"), queries.frame("targets")
    blocks: list[Block] = []
    if trades:
        blocks.append(Heading("Trades due", "At the next close, as shares of each backtest's account."))
        blocks += [_trade_table(universe, due, queries.rows("trades", strategy=due["strategy"])) for due in trades]
    if not performance.is_empty():
        blocks.append(Heading("Backtests"))
        if warnings := [sentence(text) for text in survivor_lines(queries, performance)]:
            blocks.append(Notice(" ".join(warnings), "warning"))
        curves = _curves(queries.frame("equity"), performance)
        caption = "After costs. Each starts from 1, at its first trade or at the start of the period."
        blocks += [
            Chart("Equity and drawdown", "portfolio_returns", {"": curves}, caption),
            _performance_table(performance),
            report_card(cards),
        ]
        if performance["incomplete_days"].sum():
            blocks.append(_coverage(queries.frame("coverage")))
    if waiting := targets.remove(pl.col("strategy").is_in([due["strategy"] for due in trades])).partition_by(
        "strategy"
    ):
        blocks.append(Heading("Targets", "These strategies have no trades due, and drift until their next rebalance."))
        blocks += map(_target_table, waiting)
    if not (composition := queries.frame("composition", most=_MOST_COMPONENTS)).is_empty():
        blocks.append(composition_chart(composition))
    return blocks


def trades_anchor(universe: str, strategy: str) -> str:
    return anchor(universe, "trades", strategy)


def _trade_table(universe: Row, due: Row, trades: list[Row]) -> TableBlock:
    columns = [
        _SYMBOL,
        Column("held_weight", "Held", ".2%"),
        Column("target_weight", "Target", ".2%"),
        Column("trade_weight", "Trade", "+.2%"),
    ]
    caption = f"{count(due['n_trades'], 'trade')}, {due['turnover']:.1%} of the account, largest first."
    place = trades_anchor(universe["universe"], due["strategy"])
    return TableBlock(
        due["strategy"], "portfolio_trades", trades, columns, caption, is_half=True, n_shown=5, anchor=place
    )


def _target_table(targets: pl.DataFrame) -> TableBlock:
    columns = [
        _SYMBOL,
        Column("held_weight", "Held", ".2%", has_total=True),
        Column("target_weight", "Target", ".2%", has_total=True),
    ]
    return TableBlock(targets["strategy"][0], "portfolio_drift", targets.to_dicts(), columns, is_half=True, n_shown=5)


def _coverage(coverage: pl.DataFrame) -> Chart:
    traces = [
        line("Members", coverage["date"], coverage["n_members"], INK, 1.4),
        line("With prices", coverage["date"], coverage["n_priced"], BLUE, 1.4),
    ]
    drawn = history(traces, 240, yaxis=axis("Symbols", rangemode="tozero"))
    return Chart("Members with prices", "coverage", {"": drawn}, "The backtests could hold only those with prices.")


def _curves(equity: pl.DataFrame, performance: pl.DataFrame) -> Figure:
    records = {part["strategy"][0]: part for part in equity.partition_by("strategy")}
    curves = [
        (name, part["date"], part["nav"], SERIES[n % len(SERIES)], "solid" if n < len(SERIES) else "dot")
        for n, (name, part) in enumerate(records.items())
    ]
    # A benchmark that is a strategy has its curve already. Each other one is drawn over its longest record.
    benchmarks = performance.filter(pl.col("benchmark_kind") != "strategy")
    for row in benchmarks.unique("benchmark", keep="first", maintain_order=True).to_dicts():
        if not (longest := records[row["strategy"]].drop_nulls("benchmark_return")).is_empty():
            growth, dash = (1 + longest["benchmark_return"]).cum_prod(), "dash" if _has_own_benchmark(row) else "solid"
            curves.insert(0, (f"{row['benchmark']} (benchmark)", longest["date"], growth, INK, dash))
    traces = []
    for name, dates, nav, colour, dash in curves:
        drawdown = (nav / nav.cum_max().clip(lower_bound=1) - 1).round(4)
        traces.append(line(name, dates, nav, colour, 1.4, dash, legendgroup=name))
        traces.append(line(name, dates, drawdown, colour, 1, dash, legendgroup=name, showlegend=False, yaxis="y2"))
    return history(
        traces,
        460,
        xaxis={"anchor": "y2"},
        yaxis=axis("Value of 1 invested", domain=[0.34, 1], hoverformat=".3f"),
        yaxis2=axis("Drawdown", domain=[0, 0.28], tickformat=".1~%", hoverformat=".1%"),
    ) | {"is_growth": True}


def _performance_table(performance: pl.DataFrame) -> TableBlock:
    """A benchmark follows each group of its strategies that share a first day, since only they compare with it."""
    measures = ["annual_return", "volatility", "sharpe", "max_drawdown"]
    rows: list[Row] = []
    for group in performance.partition_by("first_date", "benchmark"):
        rows += [row | {"remark": _remark(row), **_stand_in(row)} for row in group.to_dicts()]
        if (yardstick := group.sort("is_ruined").row(0, named=True))["benchmark_annual_return"] is not None:
            until = "" if has_whole_benchmark(yardstick) else f", to {yardstick['benchmark_last_date']}"
            own = {
                "strategy": yardstick["benchmark"],
                "remark": f"benchmark{until}",
                "first_date": yardstick["benchmark_first_date"],
                "total_return": yardstick["benchmark_return"],
            }
            rows.append(dict.fromkeys(yardstick) | {name: yardstick[f"benchmark_{name}"] for name in measures} | own)
    columns = [
        Column("strategy", "Strategy", note=Column("remark", "Remark")),
        Column("first_date", "Since"),
        Column("total_return", "Return", "+,.0%"),
        Column("equal_weight_return", "Equal weights", "+,.0%"),
        Column("annual_return", "A year", "+.1%"),
        Column("volatility", "Volatility", ".1%"),
        Column("sharpe", "Sharpe" if performance["has_cash_rate"].all() else "Return / volatility", ".2f"),
        Column("max_drawdown", "Drawdown", ".1%"),
        Column("annual_turnover", "Turnover", ",.0%"),
        Column("mean_leverage", "Leverage", ".1f"),
    ]
    caption = (
        f"After costs, beside a yardstick over the same days. {_about_sharpe(performance)} "
        "Turnover is a year's, and leverage is the mean of long plus short."
    )
    return TableBlock("Performance", "performance", rows, columns, caption, n_shown=20)


def _about_sharpe(performance: pl.DataFrame) -> str:
    if not performance["has_cash_rate"].all():
        return "Return / volatility takes no interest off, so it is no Sharpe ratio. Set portfolios.cash_rate for one."
    if n_unknown := max(performance["n_days"] - performance["cash_rate_days"]):
        return (
            f"Sharpe ratios are of the return above cash, and leave out up to {count(n_unknown, 'day')} with no rate."
        )
    return "Sharpe ratios are of the return above cash."


def _remark(row: Row) -> str | None:
    remarks = [f"against {row['benchmark']}"] if _has_own_benchmark(row) else []
    if row["is_ruined"]:
        remarks.append(f"ruined on {row['last_date']}")
    elif row["benchmark_return"] is not None and not has_whole_benchmark(row):
        remarks.append(f"{row['comparable_return']:+z,.0%} on the benchmark's days")
    return "; ".join(remarks) or None


def _has_own_benchmark(row: Row) -> bool:
    return bool(row["benchmark_kind"] != "universe")


def _stand_in(row: Row) -> Row:
    """Only with no benchmark is the yardstick the members in equal weights."""
    return {} if row["benchmark_return"] is None else {"equal_weight_return": None}
