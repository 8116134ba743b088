"""The top of each universe: whether the data is fresh and whole, what changed, and the headline numbers."""

from eigenmart.report.blocks import Block, Notice, Row, Section, Sentences, Stat, Stats, Tone
from eigenmart.report.queries import ReportQueries
from eigenmart.words import count

_MOST_SENTENCES = 5


def overview_section(queries: ReportQueries, universe: Row, headlines: list[Stat], is_latest: bool) -> Section:
    blocks: list[Block] = []
    if universe["status"] == "failed":
        blocks.append(Notice(f"Not updated. {universe['error']}", "warning"))
    if universe["last_day"]:
        currency = f", in {universe['currency']}" if universe["currency"] else ""
        data = Stat("Data through", str(universe["last_day"]), count(universe["n_members"], "member") + currency)
        blocks += [_freshness(universe, is_latest), _changes(queries), Stats([data, *headlines])]
    return Section("Overview", blocks)


def _freshness(universe: Row, is_latest: bool) -> Notice:
    day, n_members, n_observed = universe["last_day"], universe["n_members"], universe["n_observed"]
    is_stale = universe["was_stale"] and not universe["is_simulated"]
    if universe["is_simulated"]:
        age = f"These prices are made up, and end on {day}."
    elif is_stale:
        age = f"Stale: the last close is that of {day}, and a newer one is overdue."
    else:
        age = f"Fresh: the last close is that of {day}."
    coverage = "Every member has a usable close on that day."
    if n_missing := n_members - n_observed - universe["n_on_holiday"]:
        coverage = f"Members without a usable close on that day: {n_missing:,} of {n_members:,}."
    elif universe["n_on_holiday"]:
        coverage = f"Every member has a usable close on that day, but for {universe['n_on_holiday']:,} on holiday."
    if universe["n_problems"]:
        coverage += f" Data issues lists {count(universe['n_problems'], 'symbol')} in trouble."
    is_whole = not n_missing and not universe["n_problems"]
    can_go_stale = is_latest and not is_stale and not universe["is_simulated"]
    tone: Tone = "good" if is_whole and not is_stale else "warning"
    return Notice(f"{age} {coverage}", tone, universe["stale_on"] if can_go_stale else None)


def _changes(queries: ReportQueries) -> Sentences:
    changes = queries.rows("changes")
    notable = [change for change in changes if change["is_beyond_noise"]]
    sentences = [_sentence(change) for change in notable[:_MOST_SENTENCES]]
    if not notable:
        is_judged = any(change["score"] is not None for change in changes)
        sentences = [
            "A quiet day: nothing moved by more than noise."
            if is_judged
            else "There is too little history yet to tell a change from noise."
        ]
    caption = f"The first {_MOST_SENTENCES} of {len(notable):,} that are more than noise." * (
        len(notable) > _MOST_SENTENCES
    )
    return Sentences("What changed", "daily_changes", sentences, caption)


def _sentence(change: Row) -> str:
    size = "" if change["score"] is None else f" ({abs(change['score']):.1f} times its usual daily move)"
    return f"{change['description']}{size}."
