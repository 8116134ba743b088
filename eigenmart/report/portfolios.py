"""The eigenportfolios: what they hold, what is to be traded, and how they have done."""

import textwrap

import numpy as np
import polars as pl

from eigenmart.report.backtests import has_whole_benchmark, result_lines, survivor_lines
from eigenmart.report.blocks import Block, Chart, Figure, Notice, Row, Section, Sentences, Stat, TableBlock
from eigenmart.report.figures import BLUE, INK, SERIES, axis, date_axis, figure, heat_map, line, name_axis, symbol_axis
from eigenmart.report.formatting import numbers
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count, some

_MOST_POSITIONS = 30
_MOST_COMPONENTS = 10
_MOST_TRADES = 200


def portfolio_section(queries: ReportQueries, universe: Row) -> Section:
    drift, trades, performance = queries.frame("drift"), queries.frame("trades"), queries.frame("performance")
    if drift.is_empty() and performance.is_empty():
        return Section("Portfolios", [])
    blocks: list[Block] = []
    lede, headline = "No trades are due.", Stat("Trades due", "0", "at the next close")
    if not trades.is_empty():
        strategies = some(trades["strategy"].unique().sort().to_list(), 6)
        lede = f"{count(len(trades), 'trade')} due at the next close, in {strategies}."
        headline = Stat("Trades due", f"{len(trades):,}", f"in {strategies}", "warning")
        blocks.append(_trade_table(trades))
    if not (composition := queries.frame("composition", most=_MOST_COMPONENTS)).is_empty():
        blocks.append(_composition(composition))
    if not drift.is_empty():
        views = {part["strategy"][0]: _positions(part) for part in drift.partition_by("strategy")}
        caption = "Today's largest targets, against what the backtest has held since its last trade."
        blocks.append(Chart("Targets and drift", "portfolio_drift", views, caption))
    if not performance.is_empty():
        if warnings := list(survivor_lines(queries, performance)):
            blocks.append(Notice(" ".join(map(_sentence, warnings)), "warning"))
        if performance["incomplete_days"].sum():
            blocks.append(_coverage(queries.frame("coverage")))
        curves = _curves(queries.frame("equity"), performance, universe["benchmark"])
        caption = "After costs. Each strategy starts from 1 at its first trade."
        blocks.append(Chart("Equity and drawdown", "portfolio_returns", {"": curves}, caption))
        results = [_sentence(result) for result in result_lines(performance, universe["benchmark"])]
        blocks.append(Sentences("Total returns", "performance", results))
        blocks.append(_performance_table(performance, universe["benchmark"]))
    return Section("Portfolios", blocks, lede, [headline])


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _trade_table(trades: pl.DataFrame) -> TableBlock:
    shown = trades.head(_MOST_TRADES)
    columns = {
        "Strategy": shown["strategy"].to_list(),
        "Symbol": shown["symbol"].to_list(),
        "Side": ["buy" if weight > 0 else "sell" for weight in shown["trade_weight"]],
        "Held": numbers(shown["held_weight"], ".2%"),
        "Target": numbers(shown["target_weight"], ".2%"),
        "Trade": numbers(shown["trade_weight"], "+.2%"),
    }
    caption = "As shares of the account, largest first."
    caption += f" These are {len(shown)} of {len(trades):,}." if len(shown) < len(trades) else ""
    return TableBlock("Trades due", "portfolio_trades", columns, ("Held", "Target", "Trade"), caption)


def _composition(weights: pl.DataFrame) -> Chart:
    """Each component's net weight in each sector or, without sectors, in the symbols that weigh most."""
    by_sector = weights["sector"].drop_nulls().n_unique() > 1
    part = pl.col("sector").fill_null("No sector") if by_sector else pl.col("symbol")
    net = weights.group_by("component", part=part).agg(pl.sum("weight"))
    sizes = net.group_by("part").agg(pl.col("weight").abs().sum()).sort("weight", "part", descending=[True, False])
    parts = sorted(sizes["part"].head(_MOST_POSITIONS))
    shares = dict(weights.select("component", "variance_share").unique(maintain_order=True).iter_rows())
    weight_of = {(component, name): weight for component, name, weight in net.iter_rows()}
    matrix = np.array([[weight_of.get((component, name), 0.0) for name in parts] for component in shares])
    rows = [f"Component {component} ({share:.0%})" for component, share in shares.items()]
    limit = float(np.abs(matrix).max())
    trace = heat_map(matrix * 100, rows, parts, "Net weight, %") | {"zmin": -100 * limit, "zmax": 100 * limit}
    if "texttemplate" in trace:
        trace["texttemplate"] = "%{z:.1f}"
    wrapped = {name: textwrap.fill(name, 13, max_lines=3, placeholder="\N{HORIZONTAL ELLIPSIS}") for name in parts}
    drawn = figure(
        [trace],
        90 + 26 * max(len(rows), 3),
        xaxis=name_axis(parts, labelalias=wrapped, tickfont={"size": 10 if len(parts) > 8 else 12}),
        yaxis=name_axis(rows, autorange="reversed"),
    )
    caption = (
        f"The leading components of {weights['strategy'][0]}, with their shares of the variance, by "
        f"{'sector' if by_sector else 'symbol'}. Blue is long and brown is short."
    )
    return Chart("Composition", "eigenportfolio_weights", {"": drawn}, caption)


def _positions(drift: pl.DataFrame) -> Figure:
    shown = drift.head(_MOST_POSITIONS).sort("target_weight", descending=True, maintain_order=True)
    symbols = shown["symbol"].to_list()
    target = {
        "name": "Target",
        "type": "bar",
        "x": symbols,
        "y": shown["target_weight"].to_list(),
        "width": min(0.7, 0.08 * len(symbols)),
        "marker": {"color": BLUE, "opacity": 0.75},
    }
    held = {
        "name": f"Held (drift in all {count(len(drift), 'position')}: {drift['drift'].abs().sum():.1%} of the account)",
        "x": symbols,
        "y": shown["held_weight"].to_list(),
        "mode": "markers",
        "marker": {"color": INK, "symbol": "diamond", "size": 8},
        "hovertemplate": "Held : %{y}<extra></extra>",
    }
    return figure(
        [target, held],
        290,
        xaxis=symbol_axis(symbols),
        yaxis=axis("Share of the account", tickformat=".2~%", hoverformat=".2%", zeroline=True),
        showlegend=True,
        hovermode="x unified",
    ) | {"places": symbols}


def _coverage(coverage: pl.DataFrame) -> Chart:
    traces = [
        line("Members", coverage["date"], coverage["n_members"], INK, 1.4),
        line("With prices", coverage["date"], coverage["n_priced"], BLUE, 1.4),
    ]
    drawn = figure(
        traces,
        240,
        xaxis=date_axis(),
        yaxis=axis("Symbols", rangemode="tozero"),
        showlegend=True,
        hovermode="x unified",
    )
    return Chart("Members with prices", "coverage", {"": drawn}, "The backtests could hold only those with prices.")


def _curves(equity: pl.DataFrame, performance: pl.DataFrame, benchmark: str | None) -> Figure:
    records = {part["strategy"][0]: part for part in equity.partition_by("strategy")}
    curves = [
        (name, part["date"], part["nav"], SERIES[n % len(SERIES)]) for n, (name, part) in enumerate(records.items())
    ]
    longest = records[performance["strategy"][0]].drop_nulls("benchmark_return")
    if not longest.is_empty():
        curves.insert(
            0, (f"{benchmark} (benchmark)", longest["date"], (1 + longest["benchmark_return"]).cum_prod(), INK)
        )
    traces = []
    for name, dates, nav, colour in curves:
        drawdown = nav / nav.cum_max().clip(lower_bound=1) - 1
        traces.append(line(name, dates, nav, colour, 1.4, legendgroup=name))
        traces.append(line(name, dates, drawdown, colour, 1, legendgroup=name, showlegend=False, yaxis="y2"))
    lowest, highest = equity.select(low=pl.min("nav"), high=pl.max("nav")).row(0)
    is_log = lowest > 0 and highest > 4 * lowest
    scale = {"type": "log", "dtick": "D2", "minorloglabels": "complete", "tickformat": "~g"} if is_log else {}
    return figure(
        traces,
        470,
        xaxis=date_axis(anchor="y2"),
        yaxis=axis(
            f"Value of 1 invested{' (log scale)' if is_log else ''}", domain=[0.34, 1], hoverformat=".3f", **scale
        ),
        yaxis2=axis("Drawdown", domain=[0, 0.28], tickformat=".1~%", hoverformat=".1%"),
        showlegend=True,
        hovermode="x unified",
    )


def _performance_table(performance: pl.DataFrame, benchmark: str | None) -> TableBlock:
    """The benchmark follows each group of strategies that share a first day, since only they compare with it."""
    measures = ["annual_return", "volatility", "sharpe", "max_drawdown"]
    rows: list[Row] = []
    for group in performance.partition_by("first_date"):
        rows += [row | {"strategy": row["strategy"] + " (ruined)" * row["is_ruined"]} for row in group.to_dicts()]
        if (yardstick := group.sort("is_ruined").row(0, named=True))["benchmark_annual_return"] is not None:
            renamed = {measure: yardstick[f"benchmark_{measure}"] for measure in measures}
            until = "" if has_whole_benchmark(yardstick) else f", to {yardstick['benchmark_last_date']}"
            own = {"strategy": f"{benchmark} (benchmark{until})", "first_date": yardstick["benchmark_first_date"]}
            rows.append(yardstick | renamed | own | {"annual_turnover": None, "mean_leverage": None})
    columns = {
        "Strategy": [row["strategy"] for row in rows],
        "Since": [str(row["first_date"]) for row in rows],
        "Return a year": numbers((row["annual_return"] for row in rows), ".1%"),
        "Volatility": numbers((row["volatility"] for row in rows), ".1%"),
        "Sharpe": numbers(row["sharpe"] for row in rows),
        "Worst drawdown": numbers((row["max_drawdown"] for row in rows), ".1%"),
        "Turnover a year": numbers((row["annual_turnover"] for row in rows), ",.0%"),
        "Leverage": numbers((row["mean_leverage"] for row in rows), ".1f"),
    }
    caption = "After costs. Sharpe ratios are above cash_rate, if set. Leverage is the mean of long plus short."
    return TableBlock("Performance", "performance", columns, tuple(columns)[2:], caption)
