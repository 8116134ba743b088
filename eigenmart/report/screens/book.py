"""One book: where its return came from, where its risk is, its limits, its scenarios and its orders."""

from collections.abc import Iterator

from eigenmart.report.blocks import Block, Column, Heading, Notice, Row, Screen, Stat, Stats, TableBlock, Tone
from eigenmart.report.books import caveats, reconciliation, why_old
from eigenmart.report.formatting import MISSING, joined, money, number, sentence
from eigenmart.report.screens.book_facts import BookFacts
from eigenmart.report.screens.book_limits import limit_blocks
from eigenmart.report.screens.book_orders import order_blocks
from eigenmart.report.screens.data_state import data_state
from eigenmart.report.screens.report_card import report_card
from eigenmart.report.unknowns import failed_checks, unchecked_limits
from eigenmart.words import count, some

_MOST_ROWS = 8
_SYMBOL = Column("symbol", "Symbol", note=Column("name", "Name"))
_THEME = Column("theme", "Theme", note=Column("kind", "Kind"))
_RETURN_PART = Column("contribution", "Contribution", "+.2%", has_bar=True, has_total=True)
_RISK_PART = Column("contribution", "Risk", ".2%", has_bar=True, has_total=True)


def book_screen(book: BookFacts, universe: Row, cards: list[Row]) -> Screen:
    blocks = [
        *_notices(book, universe),
        _headlines(book.figures),
        *_return_blocks(book),
        *_risk_blocks(book),
        *limit_blocks(book),
        report_card([card for card in cards if card["bias"] is not None]),
        *_stress_blocks(book),
        *order_blocks(book),
        *_reconciliation(book),
    ]
    subtitle = f"Book in {universe['universe']}, at the close of {universe['last_day']}"
    tone: Tone = "bad" if book.alerts or book.error or book.failed_checks else "plain"
    return Screen(book.anchor(), book.label, blocks, subtitle, tone, universe["is_simulated"])


def _notices(book: BookFacts, universe: Row) -> Iterator[Notice]:
    if book.error:
        yield Notice("It was not updated.", "bad", book.error.splitlines())
    if book.failed_checks:
        yield Notice("It fails its checks.", "bad", [f"{failed_checks(book.failed_checks)}."])
    if (state := data_state(universe)).is_late:
        yield Notice(f"The prices of {universe['universe']} are {state.verdict.lower()}: {state.detail}.", state.tone)
    if alerts := [sentence(alert["description"]) for alert in book.alerts]:
        yield Notice("", "bad", alerts)
    warnings = [f"These limits are not checked: {line}." for line in unchecked_limits(book.limits)]
    if book.account and not book.account["snapshot_on"]:
        warnings.append("It has no positions yet.")
    elif book.figures["volatility"] is None:
        warnings.append("It has no risk forecast.")
    if book.account and (why := why_old(book.account)):
        warnings.append(sentence(why))
    if book.account:
        warnings += map(sentence, caveats(book.account))
    if book.figures["is_of_gross"]:
        cure = "For its net value, give it a nav in the settings, or list its cash."
        warnings.append(f"Every fraction below is of the gross value of {book.name}. {cure}")
    if uncovered := [
        f"{row['symbol']} ({row['uncovered_reason']})" for row in book.positions if row["uncovered_reason"]
    ]:
        warnings.append(f"The risk forecast leaves out {some(uncovered, 8)}.")
    if warnings:
        yield Notice("", "warning", warnings)


def _headlines(figures: Row) -> Stats:
    currency, benchmark = figures["currency"], figures["benchmark"] or "the benchmark"
    level = f"one day at {100 * figures['confidence']:g}%" if figures["confidence"] else ""
    before = f"{number(figures['volatility_before'], '.1%')} the day before" if figures["volatility_before"] else ""
    versus = "" if figures["benchmark_return"] is None else f"{benchmark} {number(figures['benchmark_return'], '+.2%')}"
    gain, at_risk = money(figures["gain"], currency, "+,.0f"), money(figures["value_at_risk_amount"], currency)
    stats = [
        Stat("Day's return", number(figures["total_return"], "+.2%"), joined(gain, versus, separator="\n")),
        Stat("Volatility", number(figures["volatility"], ".1%"), joined("forecast, a year", before, separator="\n")),
        Stat("Value at risk", number(figures["value_at_risk"], ".2%"), joined(at_risk, level, separator="\n")),
        Stat("Expected shortfall", number(figures["expected_shortfall"], ".2%"), "mean loss beyond that"),
        Stat("Beta", number(figures["beta"]), f"to {benchmark}"),
        Stat("Tracking error", number(figures["tracking_error"], ".1%"), f"to {benchmark}, a year"),
    ]
    return Stats([stat for stat in stats if stat.value != MISSING])


def _return_blocks(book: BookFacts) -> Iterator[Block]:
    has_record = book.periods and book.periods[-1]["first_date"] < book.figures["last_day"]
    if not (book.return_by_symbol or has_record):
        return
    yield Heading("Where the return came from")
    stocks = [_SYMBOL, Column("own_return", "Return", "+.1%"), _RETURN_PART]
    caption = "Each position's weight at the close before, times its return."
    yield TableBlock(
        "Return by stock",
        "attribution_by_symbol",
        book.return_by_symbol,
        stocks,
        caption,
        is_half=True,
        n_shown=_MOST_ROWS,
    )
    themes = [_THEME, Column("active_contribution", "Active", "+.2%", has_total=True), _RETURN_PART]
    rows = book.queries.rows("return_by_theme")
    caption = "Every other theme is beside the market."
    if any(row["active_contribution"] is not None for row in rows):
        caption += f" Active is against {book.figures['benchmark']}."
    yield TableBlock("Return by theme", "attribution", rows, themes, caption, is_half=True, n_shown=_MOST_ROWS)
    parts = {
        "market": "Market",
        "asset": "Asset classes",
        "sector": "Sectors",
        "style": "Styles",
        "currency": "Currencies",
        "other": "The rest",
    }
    columns = [
        Column("period", "Period, from", note=Column("first_date", "From")),
        Column("total_return", "Return", "+.2%"),
        Column("benchmark_return", "Benchmark", "+.2%"),
        *(Column(kind, title, "+.2%") for kind, title in parts.items()),
    ]
    caption = "The positions' compounded return before costs, and its parts."
    # A young book's month and year are its whole record.
    periods = [row for row in book.periods if row["span"] == "all" or row["is_complete"]]
    if has_record:
        yield TableBlock("Return by period", "book_returns, attribution", periods, columns, caption)


def _risk_blocks(book: BookFacts) -> Iterator[Block]:
    queries, weight = book.queries, Column("weight", "Weight", ".1%", has_total=True)
    if book.figures["volatility"] is None:
        yield TableBlock("Positions", "book_weights", queries.rows("held"), [Column("symbol", "Symbol"), weight])
        return
    bets = number(book.figures["effective_bets"], ".1f")
    lede = "Risks add up to the forecast volatility, and one below zero is a hedge. "
    lede += f"Effective bets: {bets}, in {count(len(book.positions), 'position')}."
    yield Heading("Where the risk is", lede)
    columns = [_SYMBOL, weight, _RISK_PART]
    yield TableBlock("Risk by position", "risk_by_symbol", book.positions, columns, is_half=True, n_shown=_MOST_ROWS)
    themes, columns = queries.rows("risk_by_theme"), [_THEME, Column("exposure", "Exposure", ".2f"), _RISK_PART]
    yield TableBlock("Risk by theme", "risk_by_theme", themes, columns, is_half=True, n_shown=_MOST_ROWS)
    factors, columns = queries.rows("risk_by_factor"), [Column("name", "Factor"), _RISK_PART]
    caption = "The same risk, by the model's own factors."
    yield TableBlock("Risk by factor", "risk_by_factor", factors, columns, caption, is_half=True, n_shown=4)
    columns = [
        Column("symbols", "Positions"),
        Column("net_weight", "Net weight", ".1%"),
        Column("contribution", "Risk", ".2%"),
    ]
    caption = "Positions that move together."
    yield TableBlock(
        "Really one trade",
        "risk_trades",
        queries.rows("risk_trades"),
        columns,
        caption,
        is_half=True,
        n_shown=_MOST_ROWS,
    )


def _stress_blocks(book: BookFacts) -> Iterator[Block]:
    if not book.scenarios:
        return
    size = book.figures["size"]
    rows = [
        row
        | {"amount": size and size * row["total_return"]}
        | {name: row[name] or None for name in ("estimated_weight", "uncovered_weight")}
        for row in book.scenarios
    ]
    columns = [
        Column("scenario", "Scenario"),
        Column("total_return", "Return", "+.1%", has_bar=True),
        Column("amount", "Amount", "+,.0f"),
        Column("estimated_weight", "Weight estimated", ".0%"),
        Column("uncovered_weight", "Weight left out", ".0%"),
    ]
    caption = "What today's positions would return. Where a return is not known, it is the model's expectation."
    yield Heading("Stress")
    yield TableBlock("Scenarios", "stress_results", rows, columns, caption)


def _reconciliation(book: BookFacts) -> Iterator[Block]:
    if book.account and book.account["snapshot_on"]:
        apart = book.queries.of("books").rows("lines_apart", day=book.account["snapshot_on"])
        yield Heading("Reconciliation", sentence(reconciliation(book.account, apart)))
