"""Whether a universe's data is current and whole, in words."""

from dataclasses import dataclass

import polars as pl

from eigenmart.report.blocks import Row, Tone
from eigenmart.report.formatting import joined
from eigenmart.words import count


@dataclass(frozen=True)
class DataState:
    verdict: str
    detail: str
    tone: Tone

    @property
    def is_late(self) -> bool:
        return self.verdict not in ("Whole", "Incomplete")


def member_counts(members: pl.DataFrame, problems: pl.DataFrame) -> Row:
    """What `data_state` needs beside a row of the query `universes`, and the `troubles` behind those counts."""
    states = ["observed", "unpriced", "delisted", "on_holiday", "missing"]
    unlisted = members.filter(pl.col("state").is_in(["unpriced", "missing"])).join(problems, on="symbol", how="anti")
    return {f"n_{state}": len(members.filter(state=state)) for state in states} | {
        "n_members": len(members),
        "n_failed": len(problems.filter(kind="failed")),
        # A benchmark, a holding, or a symbol of the settings that never became a member for lack of prices.
        "n_others": problems.remove(kind="failed").join(members, on="symbol", how="anti")["symbol"].n_unique(),
        "troubles": problems.to_dicts() + unlisted.select("symbol", kind="state", reason=None).to_dicts(),
    }


def data_state(universe: Row) -> DataState:
    gaps = _gaps(universe)
    if universe["status"] == "failed":
        since = f"still at {universe['last_day']}" if universe["last_day"] else "it has no data yet"
        return DataState("Not updated", joined(since, gaps, separator="; "), "bad")
    if universe["is_expected_to_move"] and (universe["was_stale"] or universe["n_closes_behind"]):
        behind = f"{count(n, 'close')} behind" if (n := universe["n_closes_behind"]) else "a newer close is overdue"
        detail = joined(f"{behind}, at {universe['last_day']}", gaps, separator="; ")
        return DataState("Stale", detail, "bad") if universe["was_stale"] else DataState("Behind", detail, "warning")
    if gaps:
        return DataState("Incomplete", gaps, "warning")
    apart = {"on holiday": universe["n_on_holiday"], "delisted": universe["n_delisted"]}
    members = count(universe["n_members"], "member")
    if others := [f"{n:,} {why}" for why, n in apart.items() if n]:
        return DataState("Whole", joined(f"a close for {universe['n_observed']:,} of {members}", *others), "good")
    return DataState("Whole", f"a close for {'all' if universe['n_members'] > 1 else 'its'} {members}", "good")


def _gaps(universe: Row) -> str:
    members = count(universe["n_members"], "member")
    gaps = []
    if n := universe["n_unpriced"]:
        gaps.append(f"no prices for {n:,} of {members}")
    if n := universe["n_missing"]:
        gaps.append(f"no usable close for {n:,} " + ("more" if gaps else f"of {members}"))
    if n := universe["n_others"]:
        gaps.append(f"no recent prices for {count(n, 'other symbol' if gaps else 'symbol')}")
    if n := universe["n_failed"]:
        gaps.append(f"{n:,} failed to download")
    return ", ".join(gaps)
