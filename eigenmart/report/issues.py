"""What is wrong with the data, and what the analyses left out."""

import polars as pl

from tasks.report.blocks import Block, Section, Sentences, Table
from tasks.report.reader import Reader
from tasks.report.words import numbers

_MOST_ISSUES = 10
_MOST_SYMBOLS = 200
_PROBLEMS = {"failed": "failed to download", "stale": "stale", "no_prices": "no prices"}
_KIND = pl.col("kind").str.replace_all("_", " ")
_OUTCOME = pl.when("is_excluded").then(pl.lit("kept out")).otherwise(pl.lit("flagged"))


def issue_section(reader: Reader) -> Section:
    blocks: list[Block] = []
    if not (problems := reader.frame("symbol_problems")).is_empty():
        rows = problems.select(Symbol="symbol", Problem=pl.col("kind").replace(_PROBLEMS), Reason="reason")
        blocks.append(_table("Symbols in trouble", "symbol_problems", rows))
    if not (left_out := reader.frame("exclusions")).is_empty():
        rows = left_out.select(Variable="variable", Study="study", Reason="reason")
        blocks.append(_table("Left out of today's studies", "study_exclusions", rows))
    if not (counts := reader.frame("issue_counts")).is_empty():
        latest = reader.frame("latest_issues", most=_MOST_ISSUES)
        rows = latest.select(Date="date", Symbol="symbol", Kind=_KIND, Outcome=_OUTCOME, Evidence="detail")
        blocks.append(_table("Latest issues", "data_issues", rows))
        rows = counts.select(
            Kind=_KIND,
            Outcome=_OUTCOME,
            Bars=pl.Series(numbers(counts["n_bars"], ",.0f")),
            Symbols=pl.Series(numbers(counts["n_symbols"], ",.0f")),
            Latest="last_date",
        )
        blocks.append(_table("All issues by kind", "data_issues", rows, ("Bars", "Symbols", "Latest")))
    if notes := list(dict.fromkeys(line for row in reader.rows("notes") for line in row["note"].splitlines())):
        blocks.append(Sentences("Notes from the run", "run_steps", notes))
    return Section("Data issues", blocks)


def _table(title: str, source: str, rows: pl.DataFrame, numeric: tuple[str, ...] = ()) -> Table:
    caption = f"These are {_MOST_SYMBOLS} of {len(rows):,}." if len(rows) > _MOST_SYMBOLS else ""
    columns = rows.head(_MOST_SYMBOLS).cast(pl.String).fill_null("").to_dict(as_series=False)
    return Table(title, source, columns, numeric, caption)
