"""Reads one run of the warehouse as polars frames. It changes nothing, and needs no Prefect."""

import datetime
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import polars as pl

from eigenmart.api.book import Book, Day, as_date
from eigenmart.api.book_day import load_book_day
from eigenmart.api.stored_model import StoredRiskModel, load_risk_model
from eigenmart.errors import UserError
from eigenmart.numerics.long_form import as_matrix
from eigenmart.numerics.observations import dated_frame
from eigenmart.paths import local_path
from eigenmart.warehouse import catalog
from eigenmart.warehouse.migrations import stored_format
from eigenmart.warehouse.older_releases import open_in_this_format
from eigenmart.warehouse.past_runs import show_run
from eigenmart.warehouse.quoting import quote_name
from eigenmart.warehouse.read_only import require_one_read, without_ending
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.words import some


def open(home: str | os.PathLike[str] | None = None, run: int | None = None) -> "Warehouse":
    """The warehouse in `home`, as `run` left it. The defaults are the commands' home folder and the latest run."""
    folder = local_path(home or os.environ.get("EIGENMART_HOME", ""), "home" if home else "EIGENMART_HOME")
    return Warehouse(folder.expanduser().resolve(), run)


class Warehouse:
    """It keeps showing the same run while later ones publish."""

    def __init__(self, home: Path, run: int | None = None) -> None:
        self.home, self._connection = home, open_in_this_format(home)
        self._connection.execute("set enable_progress_bar = false")
        self.run = show_run(self._connection, run)

    def __repr__(self) -> str:
        return f"<Warehouse {self.home}, run {self.run}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def universes(self) -> list[str]:
        return self._query("api/universes")["universe"].to_list()

    def sql(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> pl.DataFrame:
        """One read-only query. `parameters` fill in its `?` or `$name` placeholders."""
        require_one_read(self._connection, query)
        result = self._connection.sql(without_ending(query), params=parameters)
        # polars cannot import an interval, so it goes across as microseconds.
        if intervals := [
            name for name, kind in zip(result.columns, result.types, strict=True) if kind.id == "interval"
        ]:
            replaced = ", ".join(f"epoch_us({name}) as {name}" for name in map(quote_name, intervals))
            result = result.project(f"* replace ({replaced})")
        rows: pl.DataFrame = result.pl()
        return rows.cast(dict.fromkeys(intervals, pl.Duration("us")))

    def returns(self, universe: str, *, across_gaps: bool = True) -> pl.DataFrame:
        """Total returns: a `date` column with every trading day, and a column for each symbol, member or not.

        A day with no usable close is null. The next close's return includes the move across that gap, as a holder
        earns it. With `across_gaps=False` that return is null too, as it is in the analyses.
        """
        rows = self._query("api/returns", universe=self._known(universe), across_gaps=across_gaps)
        days, symbols, returns = as_matrix(rows, "date", "symbol", "total_return")
        return dated_frame(days, dict(zip(symbols, returns.T, strict=True)))

    def training_set(self, universe: str, horizon: int = 5) -> pl.DataFrame:
        """A row for each member and tradable day, with every feature, signal and attribute as known that day.

        The label, `forward_return`, runs from the next close, `label_start`, over `horizon` days to `label_end`.
        """
        self._require_current()
        horizons = self._query("api/horizons", universe=self._known(universe))["horizon_days"].to_list()
        if horizon not in horizons:
            raise UserError(
                f"{universe} has forward returns for the horizons {horizons}, and not {horizon!r}. "
                "Add it to features.horizons, and run again."
            )
        labels = self._query("api/training_labels", universe=universe, horizon=horizon)
        keys = labels.select("symbol", "date")
        # A column at a time, since the long form of a large universe would not fit in memory.
        columns = [
            keys.join(values, on=keys.columns, how="left", maintain_order="left")["value"].alias(name)
            for name in self._query("api/training_names", universe=universe)["name"]
            for values in [self._query("api/training_values", universe=universe, column=name)]
        ]
        sectors = [labels["sector"]] if labels["sector"].count() else []
        return keys.hstack([*sectors, *columns, *labels.select("forward_return", "label_start", "label_end")])

    def risk_model(self, universe: str, date: Day | None = None) -> StoredRiskModel:
        """The model at the last close on or before `date`, by default the latest."""
        return load_risk_model(self._query, self._known(universe), as_date(date or datetime.date.max))

    def book(self, name: str | None = None, universe: str | None = None, date: Day | None = None) -> Book:
        """A book or a strategy at that close, to ask what-if of. With no name, the only book, or else one of cash."""
        self._require_current()
        universes = [self._known(universe)] if universe else self.universes
        known = self._query("api/portfolios").filter(pl.col("universe").is_in(universes))
        found = known.filter(pl.col("portfolio") == name if name else "is_book").select("universe", "portfolio").rows()
        if name and not found:
            names = some(sorted(set(known["portfolio"])), 20)
            raise UserError(f"There is no book or strategy {name!r}. There are: {names or 'none'}.")
        choices: list[tuple[Any, ...]] = found or [(own, None) for own in universes]
        if len(choices) > 1:
            listed = [f"{portfolio} in {own}" if portfolio else own for own, portfolio in choices]
            raise UserError(f"Name the book, or its universe. It may be {some(listed, 20)}.")
        return Book.of(load_book_day(self._query, choices[0][0], choices[0][1], as_date(date or datetime.date.max)))

    def _require_current(self) -> None:
        if stored_format(self._connection) == 1:
            raise UserError("The warehouse is from an earlier version. Run a night with this one first.")

    def _known(self, universe: str) -> str:
        if universe not in self.universes:
            raise UserError(f"Run {self.run} has no universe {universe!r}. It has: {', '.join(self.universes)}.")
        return universe

    def _query(self, name: str, **parameters: Any) -> pl.DataFrame:
        query = read_sql(f"queries/{name}")
        if name == "api/limits":
            # This query names views in braces, to run their SQL on the weights of a book that is not stored.
            query = query.format_map({view_name: view.query for view_name, view in catalog.views().items()})
        rows: pl.DataFrame = self._connection.sql(query, params=parameters).pl()
        return rows
