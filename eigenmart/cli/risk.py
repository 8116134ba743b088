"""`eigenmart risk`: reads the question, and gathers the answer as tables."""

import sys
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import polars as pl

from eigenmart.api.book import Book
from eigenmart.api.connection import Warehouse
from eigenmart.cli.sections import Section
from eigenmart.errors import UserError
from eigenmart.report.formatting import sentence
from eigenmart.report.unknowns import estimated_deltas
from eigenmart.warehouse.spreadsheets import as_inert
from eigenmart.words import some

_MOST_POSITIONS = 10
_FIGURES = {"value_at_risk_amount": ",.0f", "beta": ".2f", "effective_bets": ".1f"}
_EXPOSURES = {"exposure": ".2f", "active_exposure": ".2f"}
_AMOUNTS = {"value": ",.0f", "shares": ",.0f"}


@dataclass(frozen=True)
class Question:
    """The options, as they were typed."""

    shares: list[str]
    values: list[str]
    weights: list[str]
    replays: list[str]
    shocks: list[str]
    since: str | None


def title(book: Book) -> str:
    stored = book.stored
    name = stored.portfolio or "Cash"
    size = f"{stored.size:,.0f} {stored.currency or ''}".rstrip() if stored.size else ""
    whole = f"fractions of its GROSS value, {size}" if stored.is_of_gross else size and f"net value {size}"
    facts = [whole, stored.benchmark and f"benchmark {stored.benchmark}"]
    facts.append(f"volatilities are a year's, and value at risk is one day's at {100 * stored.confidence:g}%")
    return f"{name} in {stored.universe}, {stored.day}: {'; '.join(filter(None, facts))}"


def remarks(book: Book) -> list[str]:
    """Returns sentences on what the answer only estimates."""
    stored = book.stored
    options = stored.read("api/estimated_deltas", portfolio=stored.portfolio, day=stored.day)["symbol"].to_list()
    sentences = [sentence(estimated_deltas(options))] if options else []
    if by_delta := list(compress(stored.options.names, stored.options.keeps_delta)):
        sentences.append(
            f"Scenarios count {some(by_delta, 3)} by delta alone, which can understate a loss. "
            "Repricing an option needs its type, its strike, a volatility and an expiry that has not passed."
        )
    return sentences


def answer(before: Book, question: Question) -> list[Section]:
    trades = {
        "shares": _amounts(question.shares, "--shares", "AAPL=100"),
        "values": _amounts(question.values, "--value", "AAPL=-50000"),
        "weights": _amounts(question.weights, "--weight", "AAPL=2%", are_fractions=True),
    }
    if question.since and any(trades.values()):
        raise UserError("--since is about the book as it was held. Ask about the trades apart.")
    # The columns of each table: the book as it is, and perhaps after the trades.
    books = {"before": before, "after": before.trade(**trades)} if any(trades.values()) else {"": before}
    is_traded = len(books) > 1
    hedges = list(books.values())[-1].hedges()
    sections = [
        Section("risk", "Risk", _figures(books), _FIGURES),
        _limits(books),
        Section("positions", "Trades" if is_traded else "Largest risks", _positions(books), most=_MOST_POSITIONS),
        Section("themes", "Themes", _themes(books), _EXPOSURES),
        Section("scenarios", "Scenarios", _scenarios(books, question)),
        Section("hedges", "Hedges, each alone" + " and after the trades" * is_traded, hedges, _AMOUNTS),
        *(_history(before, question.since) if question.since else []),
    ]
    return [section for section in sections if section.rows.height]


def write_covariance(warehouse: Warehouse, universe: str | None, day: str | None, file: Path) -> str:
    if not universe and len(warehouse.universes) > 1:
        raise UserError(f"Give --universe, one of {', '.join(warehouse.universes)}.")
    if file.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"{file} must end in .csv or .parquet.")
    matrix = warehouse.risk_model(universe or warehouse.universes[0], day).covariance()
    if file.suffix.lower() == ".parquet":
        matrix.write_parquet(file)
    else:
        names = matrix["symbol"].map_elements(as_inert, return_dtype=pl.String)
        matrix.with_columns(symbol=names).rename(as_inert).write_csv(file)
    return f"Wrote the annualised covariances of {len(matrix):,} symbols to {file}"


def _amounts(texts: list[str], option: str, example: str, *, are_fractions: bool = False) -> dict[str, float]:
    """Those of one name add up."""
    amounts: dict[str, float] = {}
    for text in texts:
        name, _, number = (part.strip() for part in text.rpartition("="))
        is_percent = number.endswith("%") and are_fractions
        try:
            amount = float(number.removesuffix("%")) / 100 if is_percent else float(number)
        except ValueError:
            name = ""
        if not name:
            raise UserError(f"{option} takes a name and a number with no separators, such as {example}, not {text}.")
        if are_fractions and not is_percent and abs(amount) > 1:
            raise UserError(f"{option} {text} would be {amount:.0%}. Write {name}={amount:g}%, or {amount:.0%} if so.")
        amounts[name] = amounts.get(name, 0) + amount
    return amounts


def _beside(frames: dict[str, pl.DataFrame], keys: list[str]) -> pl.DataFrame:
    """Each figure before and after, side by side."""
    if "" in frames:
        return frames[""]
    columns = [column for column in frames["after"].columns if column not in keys]
    before, after = (rows.rename({column: f"{column}_{name}" for column in columns}) for name, rows in frames.items())
    joined = after.join(before, on=keys, how="full", coalesce=True, maintain_order="left_right")
    return joined.select(*keys, *(f"{column}_{name}" for column in columns for name in frames))


def _figures(books: dict[str, Book]) -> pl.DataFrame:
    schema = {"figure": pl.String, "value": pl.Float64}
    tables = {name: pl.DataFrame(list(book.figures().items()), schema, orient="row") for name, book in books.items()}
    return _beside(tables, ["figure"]).filter(pl.any_horizontal(pl.col("^value.*$").is_not_null()))


def _limits(books: dict[str, Book]) -> Section:
    """Every breach, and of the other positions and sectors only the nearest to its limit."""
    keys, limits = ["limit_name", "subject", "bound"], {name: book.limits() for name, book in books.items()}
    rows = _beside({name: own.select(*keys[:2], "value", "bound", "state") for name, own in limits.items()}, keys)
    first, last = (f"_{name}" if name else "" for name in (next(iter(books)), list(books)[-1]))
    was_broken, is_broken = (pl.col(f"state{end}").eq_missing("broken") for end in (first, last))
    reasons = dict(list(limits.values())[-1].select("limit_name", "reason").drop_nulls().iter_rows())
    reason = pl.col("limit_name").replace_strict(reasons, default=None, return_dtype=pl.String)
    verdict = (
        pl.when(is_broken & ~was_broken).then(pl.lit("WOULD BREAK"))
        .when(is_broken).then(pl.lit("BROKEN"))
        .when(reason.is_not_null()).then("not checked, since " + reason)
        .when(was_broken).then(pl.lit("mended"))
        .otherwise(pl.lit("within"))
    )  # fmt: skip
    rows = rows.filter(was_broken | is_broken | pl.col("limit_name").is_first_distinct()).with_columns(verdict=verdict)
    return Section("limits", "Limits", rows.drop("^state.*$"), {"beta": ".2f"})


def _positions(books: dict[str, Book]) -> pl.DataFrame:
    rows = _beside({name: book.positions() for name, book in books.items()}, ["symbol"])
    if "" in books:
        return rows
    rows = rows.filter(pl.col("weight_before").ne_missing(pl.col("weight_after")))
    return rows.with_columns(pl.col("^weight_.*$").fill_null(0))


def _themes(books: dict[str, Book]) -> pl.DataFrame:
    """Beside a trade, there is no room for the active figures."""
    tables = {name: book.themes().drop("^active_.*$") if name else book.themes() for name, book in books.items()}
    return _beside(tables, ["kind", "theme"])


def _scenarios(books: dict[str, Book], question: Question) -> pl.DataFrame:
    """Those that were asked for, or else the night's."""
    periods = [text.split("..") for text in question.replays]
    if odd := [text for text in question.replays if text.count("..") != 1]:
        raise UserError(f"--replay takes two dates, such as 2020-02-19..2020-03-23, not {odd[0]}.")
    moves = _amounts(question.shocks, "--shock", "Energy=-10%", are_fractions=True)
    shock_name = ", ".join(f"{name} {100 * move:+g}%" for name, move in moves.items())

    def asked(book: Book) -> pl.DataFrame:
        rows = [
            {"scenario": f"{start} to {end}", **book.replay(start, end)}
            for start, end in dict.fromkeys(map(tuple, periods))
        ]
        rows += [{"scenario": shock_name, **book.shock(moves)}] if moves else []
        return pl.DataFrame(rows) if rows else book.scenarios()

    tables = {name: asked(book) for name, book in books.items()}
    weights = ["estimated_weight", "uncovered_weight"]
    returns = _beside({name: rows.drop(weights) for name, rows in tables.items()}, ["scenario"])
    return returns.join(list(tables.values())[-1].select("scenario", *weights), on="scenario", maintain_order="left")


def _history(book: Book, since: str) -> list[Section]:
    sections = []
    for by, most in (("theme", None), ("symbol", _MOST_POSITIONS)):
        rows = book.attribution(since, by)  # type: ignore[arg-type]
        heading = f"Return by {by}, {rows['first_date'].min()!s} to {book.stored.day}"
        rows = rows.drop("first_date", "kind") if by == "symbol" else rows.drop("first_date")
        sections.append(Section(f"return_by_{by}", heading, rows, most=most, has_total=True))
    try:
        change = book.risk_change(since)
    except UserError as error:  # that day has no model, or no positions
        print(f"The change in volatility cannot be shown. {error}", file=sys.stderr)
        return sections
    return [Section("change", f"Why the volatility has changed since {since}", change, has_total=True), *sections]
