"""Downloads that the warehouse does not hold yet. They wait in a file, so that a run which was cut off can go on."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import polars as pl

from eigenmart.prices.bars import Bars
from eigenmart.prices.exchanges import Listing
from eigenmart.settings.home import cache_folder
from eigenmart.tasks.ingest.columns import by_symbol, to_bars, to_frame
from eigenmart.tasks.ingest.context import IngestContext


@dataclass(frozen=True)
class Arrival:
    """What Yahoo said of one symbol."""

    run_id: int
    bars: Bars | None  # its whole history; None if Yahoo does not know it
    through: date = date.max  # the last day that was over when it was asked
    late_days: tuple[date, ...] = ()  # sessions after its last bar that were over, but had no close yet
    listing: Listing = Listing()  # noqa: RUF009
    reason: str = ""  # why there are no bars


class Backlog:
    def __init__(self, step: IngestContext, start: date, last_day: date) -> None:
        """`last_day` is the universe's last stored day."""
        self._path = cache_folder(step.cache_home or step.home, "downloads", step.universe)
        self._start = start
        built = step.query("ingest/last_build").to_dicts()
        self.last_built_run: int = built[0]["run_id"] if built else 0
        stored_through = (built[0]["checked_through"] if built else None) or date.min

        def is_stored(arrival: Arrival) -> bool:
            is_older = arrival.bars is None or arrival.through <= stored_through
            return arrival.through < last_day or (arrival.run_id <= self.last_built_run and is_older)

        self.arrivals = {symbol: arrival for symbol, arrival in self._read().items() if not is_stored(arrival)}
        self.is_resumed = bool(self.arrivals)
        if not self.is_resumed:
            self._path.unlink(missing_ok=True)

    def save(self) -> None:
        bars = {symbol: vars(arrival.bars) for symbol, arrival in self.arrivals.items() if arrival.bars}
        facts = {
            symbol: [arrival.run_id, arrival.through, arrival.late_days, arrival.listing, arrival.reason]
            for symbol, arrival in self.arrivals.items()
            if arrival.bars or arrival.reason
        }
        if bars:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = self._path.with_suffix(".part")
            metadata = {"start": str(self._start), "arrivals": json.dumps(facts, default=str)}
            to_frame(bars).write_parquet(unfinished, metadata=metadata)
            unfinished.replace(self._path)

    def _read(self) -> dict[str, Arrival]:
        """Empty if the file is missing or damaged, or is for another `start`."""
        with suppress(OSError, KeyError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
            content = self._path.read_bytes()
            metadata = pl.read_parquet_metadata(content)
            if metadata["start"] == str(self._start):
                bars, facts = by_symbol(pl.read_parquet(content).to_dict()), json.loads(metadata["arrivals"])
                return {
                    symbol: Arrival(
                        run_id,
                        None if reason else to_bars(bars[symbol]),
                        date.fromisoformat(through),
                        tuple(map(date.fromisoformat, late_days)),
                        Listing(*listing),
                        reason,
                    )
                    for symbol, (run_id, through, late_days, listing, reason) in facts.items()
                }
        return {}
