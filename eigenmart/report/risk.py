"""The books' risk, the model's report card, and the most stretched residuals."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from eigenmart.report.blocks import Block, Chart, Notice, Row, Section, Sentences, Stat, Stats, TableBlock
from eigenmart.report.books import detail_lines
from eigenmart.report.figures import signed_bars
from eigenmart.report.formatting import MISSING, number, numbers
from eigenmart.report.queries import ReportQueries
from eigenmart.warehouse.migrations import stored_format
from eigenmart.words import count, some

_MOST_BARS = 12
_MOST_STRETCHED = 12
_CONTRIBUTION = "Part of the volatility, a year"


def risk_section(queries: ReportQueries, universe: Row) -> Section:
    forecasts = queries.frame("forecasts")
    forecast_of = {row["portfolio"]: row for row in forecasts.filter("is_book").to_dicts()}
    # Runs of format 1 have a forecast for their one book, and no `books`.
    book_queries = replace(queries, folder="books")
    books = book_queries.rows("today") if stored_format(queries.connection) > 1 else []
    book_of = {book["portfolio"]: book for book in books if book["universe"] == universe["universe"]}
    blocks: list[Block] = []
    headlines = []
    for name in sorted(forecast_of | book_of):
        if book := book_of.get(name):
            blocks.append(Sentences(f"Book {name}", "book_reconciliation", list(detail_lines(book_queries, book)), ""))
            headlines += [Stat(f"Book {name}", "Not updated", "see Risk", "warning")] if book["error"] else []
        if forecast := forecast_of.get(name):
            blocks += _book_blocks(queries.given(portfolio=name), forecast, (book or universe)["currency"])
            headlines += [_headline(forecast)] if forecast["volatility"] is not None else []
    if not forecasts.is_empty():
        cards = forecasts.join(queries.frame("report_card"), on="portfolio", how="left", maintain_order="left")
        blocks.append(_report_card(cards))
    if not (stretched := queries.frame("stretched", most=_MOST_STRETCHED)).is_empty():
        blocks.append(_stretched(stretched))
    return Section(
        "Risk", blocks, "Forecasts are for the next trading day, from what is held at this close.", headlines
    )


def _headline(forecast: Row) -> Stat:
    name, n_left_out = forecast["portfolio"], forecast["n_uncovered"]
    detail = "forecast, a year" + ", of its gross value" * forecast["is_of_gross"]
    detail += f"; {count(n_left_out, 'position')} left out" if n_left_out else ""
    title = "Holdings' volatility" if name == "holdings" else f"Volatility of {name}"
    return Stat(title, number(forecast["volatility"], ".1%"), detail, "warning" if n_left_out else "plain")


def _book_blocks(queries: ReportQueries, forecast: Row, currency: str | None) -> list[Block]:
    positions, name = queries.frame("risk_by_symbol"), forecast["portfolio"]
    blocks: list[Block] = []
    if uncovered := [
        f"{row['symbol']} ({row['uncovered_reason']})" for row in positions.to_dicts() if row["uncovered_reason"]
    ]:
        blocks.append(Notice(f"The forecast for {name} leaves out {some(uncovered, 8)}.", "warning"))
    if forecast["volatility"] is None:
        return blocks
    if forecast["is_of_gross"]:
        blocks.append(Notice(f"Every fraction below is of the gross value of {name}, not of its net value.", "warning"))
    level = number(100 * forecast["confidence"], ".3g") + "%"
    amount = forecast["value_at_risk_amount"]
    money = f"{number(amount, ',.0f')}{f' {currency}' * bool(currency)} in " if amount else ""
    stats = [
        Stat("Volatility", number(forecast["volatility"], ".1%"), f"of {name}, a year"),
        Stat("Value at risk", number(forecast["value_at_risk"], ".2%"), f"{money}one day, at {level}"),
        Stat("Expected shortfall", number(forecast["expected_shortfall"], ".2%"), "mean loss beyond that"),
        Stat("Beta", number(forecast["beta"]), "to the benchmark"),
        Stat("Tracking error", number(forecast["tracking_error"], ".1%"), "to the benchmark, a year"),
        Stat("Effective bets", number(forecast["effective_bets"], ".1f"), f"in {count(len(positions), 'position')}"),
    ]
    blocks.append(Stats([stat for stat in stats if stat.value != MISSING]))
    covered = positions.drop_nulls("contribution")
    names = [f"{row['symbol']} ({number(row['weight'], '.1%')})" for row in covered.to_dicts()]
    factors = queries.frame("risk_by_factor")
    blocks += [
        _contributions(
            "Risk by factor",
            "risk_by_factor",
            factors["name"].to_list(),
            factors["contribution"],
            "The bars sum to the volatility.",
        ),
        _contributions(
            "Risk by position",
            "risk_by_symbol",
            names,
            covered["contribution"],
            "Weights are in brackets. A bar below zero is a hedge.",
        ),
    ]
    if stored_format(queries.connection) > 1:
        blocks += _in_words(queries)
    if not (outcomes := queries.frame("attribution")).is_empty():
        blocks.append(_attribution(outcomes))
    if not (trades := queries.frame("risk_trades")).is_empty():
        columns = {
            "Positions": trades["symbols"].to_list(),
            "Net weight": numbers(trades["net_weight"], ".1%"),
            "Volatility": numbers(trades["contribution"], ".1%"),
        }
        caption = "Positions that move together, with their part of the volatility."
        blocks.append(TableBlock("Really one trade", "risk_trades", columns, tuple(columns)[1:], caption, is_half=True))
    return blocks


def _in_words(queries: ReportQueries) -> Iterator[Block]:
    if not (themes := queries.frame("risk_by_theme")).is_empty():
        names = [
            row["theme"] if row["exposure"] is None else f"{row['theme']} ({number(row['exposure'])})"
            for row in themes.to_dicts()
        ]
        caption = "Exposures are in brackets. The bars sum to the volatility."
        yield _contributions("Risk by theme", "risk_by_theme", names, themes["contribution"], caption)
    if not (scenarios := replace(queries, folder="books").frame("scenarios")).is_empty():
        columns = {
            "Scenario": scenarios["scenario"].to_list(),
            "Return": numbers(scenarios["total_return"], "+.1%"),
            "Weight estimated": numbers(scenarios["estimated_weight"], ".0%"),
        }
        caption = "What today's positions would return. Where a return is not known, it is the model's expectation."
        yield TableBlock("Scenarios", "stress_results", columns, tuple(columns)[1:], caption, is_half=True)


def _contributions(title: str, source: str, names: list[str], parts: pl.Series, caption: str) -> Chart:
    values = parts.to_list()
    if len(names) > _MOST_BARS:
        kept = _MOST_BARS - 1
        names, values = [*names[:kept], f"{len(names) - kept:,} others"], [*values[:kept], sum(values[kept:])]
    return Chart(title, source, {"": signed_bars(names, values, _CONTRIBUTION, ".2%")}, caption, is_half=True)


def _attribution(outcomes: pl.DataFrame) -> TableBlock:
    sources = {
        "Market": "market",
        "Other factors": "other_factors",
        "Specific": "specific",
        "Uncovered": "uncovered",
        "Total": "total",
    }
    if not outcomes["uncovered"].abs().sum():
        del sources["Uncovered"]
    columns = {"Last": [count(days, "day") for days in outcomes["n_days"]]}
    columns |= {title: numbers(outcomes[column], "+.2%") for title, column in sources.items()}
    caption = "The book's daily returns before costs, summed."
    return TableBlock("Where the return came from", "risk_outcomes", columns, tuple(sources), caption, is_half=True)


def _report_card(portfolios: pl.DataFrame) -> TableBlock:
    rows = portfolios.to_dicts()
    columns = {
        "Portfolio": [row["portfolio"] + " (of its gross value)" * row["is_of_gross"] for row in rows],
        "Volatility now": numbers(portfolios["volatility"], ".1%"),
        "Days graded": numbers(portfolios["n_days"], ",.0f"),
        "Breaches": numbers(portfolios["n_breaches"], ",.0f"),
        "Expected": numbers(portfolios["expected_breaches"], ",.1f"),
        "Bias": numbers(portfolios["bias"]),
        "Verdict": [_verdict(row["bias"], row["n_days"]) + _breach_verdict(row) for row in rows],
    }
    caption = (
        "Bias is the standard deviation of return over forecast, and should be 1. "
        "A breach is a day that lost more than the value at risk."
    )
    return TableBlock(
        "The model's report card", "risk_report_card, risk_forecasts", columns, tuple(columns)[1:-1], caption
    )


def _verdict(bias: float | None, n_days: int) -> str:
    if bias is None:
        return "too few days to tell"
    # Two standard errors for normal returns, and no less than a tenth, since real ones have fat tails.
    if abs(bias - 1) <= max(0.1, (2 / n_days) ** 0.5):
        return "about right"
    return "understates the risk" if bias > 1 else "overstates the risk"


def _breach_verdict(card: Row) -> str:
    verdict = card.get("breach_verdict")  # format 1 has none
    return f"; breaches are {verdict}" if card["bias"] and verdict not in (None, "as expected") else ""


def _stretched(scores: pl.DataFrame) -> TableBlock:
    columns = {
        "Symbol": scores["symbol"].to_list(),
        "Name": scores["name"].fill_null("").to_list(),
        "Against its hedge": ["rich" if score > 0 else "cheap" for score in scores["s_score"]],
        "s-score": numbers(scores["s_score"], "+.2f"),
        "Days to revert": numbers(scores["reversion_days"], ".0f"),
    }
    if scores["name"].is_null().all():
        del columns["Name"]
    caption = "Standard deviations from the usual level against the eigenportfolios. A screen, with no claim of profit."
    return TableBlock("Most stretched residuals", "s_scores", columns, ("s-score", "Days to revert"), caption)
