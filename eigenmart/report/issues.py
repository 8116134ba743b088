"""What is wrong with the data, and what the analyses left out."""

import polars as pl

from eigenmart.report.blocks import Block, Section, Sentences, TableBlock
from eigenmart.report.formatting import numbers
from eigenmart.report.queries import ReportQueries

_MOST_ISSUES = 10
_MOST_SYMBOLS = 200
_PROBLEMS = {"failed": "failed to download", "stale": "stale", "no_prices": "no prices"}
_KIND = pl.col("kind").str.replace_all("_", " ")
_MENDED = {
    "unlisted_split": "adjusted for it",
    "bad_dividend": "mended",
    "override": "taken as you gave it",
    "new_listing": "taken as another company's first",
}


def issue_outcome(kind: str, is_excluded: bool) -> str:
    return "kept out" if is_excluded else _MENDED.get(kind, "flagged and left in")


def issue_section(queries: ReportQueries) -> Section:
    blocks: list[Block] = []
    if not (problems := queries.frame("symbol_problems")).is_empty():
        rows = problems.select(Symbol="symbol", Problem=pl.col("kind").replace(_PROBLEMS), Reason="reason")
        blocks.append(_table("Symbols in trouble", "symbol_problems", rows))
    if not (left_out := queries.frame("exclusions")).is_empty():
        rows = left_out.select(Variable="variable", Study="study", Reason="reason")
        blocks.append(_table("Left out of today's studies", "study_exclusions", rows))
    if not (counts := queries.frame("issue_counts")).is_empty():
        latest = queries.frame("latest_issues", most=_MOST_ISSUES)
        rows = latest.select(Date="date", Symbol="symbol", Kind=_KIND, Outcome=_outcomes(latest), Evidence="detail")
        blocks.append(_table("Latest issues", "data_issues", rows))
        rows = counts.select(
            Kind=_KIND,
            Outcome=_outcomes(counts),
            Bars=pl.Series(numbers(counts["n_bars"], ",.0f")),
            Symbols=pl.Series(numbers(counts["n_symbols"], ",.0f")),
            Latest="last_date",
        )
        blocks.append(_table("All issues by kind", "data_issues", rows, ("Bars", "Symbols", "Latest")))
    if notes := list(dict.fromkeys(line for row in queries.rows("notes") for line in row["note"].splitlines())):
        blocks.append(Sentences("Notes from the run", "run_steps", notes))
    return Section("Data issues", blocks)


def _outcomes(issues: pl.DataFrame) -> pl.Series:
    return pl.Series([issue_outcome(*row) for row in issues["kind", "is_excluded"].rows()], dtype=pl.String)


def _table(title: str, source: str, rows: pl.DataFrame, numeric: tuple[str, ...] = ()) -> TableBlock:
    caption = f"These are {_MOST_SYMBOLS} of {len(rows):,}." if len(rows) > _MOST_SYMBOLS else ""
    columns = rows.head(_MOST_SYMBOLS).cast(pl.String).fill_null("").to_dict(as_series=False)
    return TableBlock(title, source, columns, numeric, caption)
