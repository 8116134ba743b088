"""What is wrong with the data, and what the analyses left out."""

from eigenmart.report.blocks import Block, Column, Notice, Row, TableBlock
from eigenmart.report.issues import issue_outcome
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.data_state import data_state

_PROBLEMS = {
    "failed": "failed to download",
    "stale": "stale",
    "no_prices": "no prices",
    "unpriced": "no prices",
    "missing": "no usable close on the last day",
}
_SYMBOL, _KIND = Column("symbol", "Symbol"), Column("kind", "Kind", note=Column("outcome", "Outcome"))


def issue_blocks(queries: ReportQueries, universe: Row) -> list[Block]:
    state = data_state(universe)
    problems = [row | {"kind": _PROBLEMS[row["kind"]]} for row in universe["troubles"]]
    notes = dict.fromkeys(line for row in queries.rows("notes") for line in row["note"].splitlines())
    return [
        Notice(f"{state.verdict}: {state.detail}.", state.tone, (universe["error"] or "").splitlines()),
        TableBlock(
            "Symbols in trouble",
            "symbol_problems, memberships, prices",
            problems,
            [_SYMBOL, Column("kind", "Problem"), Column("reason", "Reason")],
        ),
        TableBlock(
            "Left out of today's studies",
            "study_exclusions",
            queries.rows("exclusions"),
            [Column("variable", "Variable"), Column("study", "Study"), Column("reason", "Reason")],
        ),
        TableBlock(
            "Latest issues",
            "data_issues",
            _in_words(queries.rows("latest_issues")),
            [_SYMBOL, Column("date", "Date"), _KIND, Column("detail", "Evidence")],
            "The last of each kind for each symbol.",
        ),
        TableBlock(
            "All issues by kind",
            "data_issues",
            _in_words(queries.rows("issue_counts")),
            [
                _KIND,
                Column("n_bars", "Bars", ",.0f"),
                Column("n_symbols", "Symbols", ",.0f"),
                Column("last_date", "Latest"),
            ],
        ),
        TableBlock(
            "Notes from the run",
            "run_steps",
            [{"note": note} for note in notes],
            [Column("note", "Note")],
            has_header=False,
        ),
    ]


def _in_words(issues: list[Row]) -> list[Row]:
    return [
        row | {"kind": row["kind"].replace("_", " "), "outcome": issue_outcome(row["kind"], row["is_excluded"])}
        for row in issues
    ]
