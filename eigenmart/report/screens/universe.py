"""The screens of one universe, and its line on the first screen."""

from dataclasses import dataclass

from eigenmart.report.blocks import Block, Row, Screen, TableBlock, Tone, anchor
from eigenmart.report.formatting import joined
from eigenmart.report.queries import ReportQueries
from eigenmart.report.screens.coherence import coherence_blocks
from eigenmart.report.screens.data_issues import issue_blocks
from eigenmart.report.screens.data_state import data_state, member_counts
from eigenmart.report.screens.strategies import strategy_blocks
from eigenmart.report.screens.studies import study_blocks
from eigenmart.report.screens.verdicts import signal_blocks
from eigenmart.words import count


@dataclass(frozen=True)
class UniverseFacts:
    queries: ReportQueries  # given its name and last day
    state: Row
    baskets: list[Row]
    alerts: list[Row]
    trades: list[Row]  # one for each strategy that rebalances
    caught_up: list[Row]  # the strategies' latest rebalances, where no run ended on their day

    @property
    def name(self) -> str:
        return str(self.state["universe"])


def read_universes(queries: ReportQueries, has_failed_since: bool) -> list[UniverseFacts]:
    """`has_failed_since` is whether a later run published nothing, and so updated none of them."""
    universes, members, problems = [], queries.frame("members"), queries.frame("symbol_problems")
    for row in queries.rows("universes"):
        row |= member_counts(members.filter(universe=row["universe"]), problems.filter(universe=row["universe"]))
        row |= {"status": "failed"} if has_failed_since else {}
        own = queries.given(universe=row["universe"], day=row["last_day"], days_per_year=row["days_per_year"])
        trades, caught_up = map(own.of("summary").rows, ("trades", "caught_up"))
        universes.append(UniverseFacts(own, row, own.rows("coherence_baskets"), own.rows("alerts"), trades, caught_up))
    return universes


def universe_screens(universe: UniverseFacts, cards: list[Row]) -> list[Screen]:
    """`cards` grade the forecasts for its strategies."""
    queries, state = universe.queries, universe.state
    structure = coherence_blocks(queries, universe.baskets, universe.alerts)
    studies = {study["study"]: study_blocks(queries, study) for study in queries.rows("studies")}
    structure += studies.pop("returns", [])
    tone = data_state(state).tone
    screens: list[tuple[tuple[str, ...], str, list[Block], Tone]] = [
        (("structure",), "Market structure", structure, "plain"),
        *((("indicators", name), " ".join(name.rsplit(":", 1)), blocks, "plain") for name, blocks in studies.items()),
        (("signals",), "Signals", signal_blocks(queries), "plain"),
        (("strategies",), "Strategies", strategy_blocks(queries, state, universe.trades, cards), "plain"),
        (("data",), "Data issues", issue_blocks(queries, state), "plain" if tone == "good" else tone),
    ]
    subtitle = universe.name
    if state["last_day"]:
        members = joined(count(state["n_members"], "member"), state["currency"] and f"in {state['currency']}")
        subtitle += f": {members}, at the close of {state['last_day']}"
    return [
        Screen(anchor(universe.name, *path), title, blocks, subtitle, tone, bool(state["is_simulated"]))
        for path, title, blocks, tone in screens
        if any(not isinstance(block, TableBlock) or block.rows for block in blocks)
    ]
