"""Runs the queries in `sql/queries/report` on the warehouse as one run left it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from warehouse import catalog
from warehouse.sql_files import read_sql


@dataclass(frozen=True)
class Reader:
    connection: DuckDBPyConnection
    past_run: int | None  # None for the latest run, whose plain views are faster than the macros
    parameters: dict[str, Any] = field(default_factory=dict)

    def given(self, **parameters: Any) -> "Reader":
        """A reader that passes these parameters to every query that names them."""
        return replace(self, parameters=self.parameters | parameters)

    def frame(self, name: str, **parameters: Any) -> pl.DataFrame:
        query = read_sql(f"queries/report/{name}")
        values = self.parameters | parameters
        used = {key: values[key] for key in re.findall(r"\$(\w+)", query)}
        return pl.DataFrame(self.connection.sql(self._in_the_past(query), params=used))  # `.pl()` imports pyarrow

    def rows(self, name: str, **parameters: Any) -> list[dict[str, Any]]:
        return self.frame(name, **parameters).to_dicts()

    def _in_the_past(self, query: str) -> str:
        if self.past_run is None:
            return query
        sources = sorted(set(re.findall(r"\b(?:from|join)\s+(\w+)", query)) & set(catalog.published()))
        shadows = ", ".join(f"{name} as not materialized (from {name}_at({self.past_run:d}))" for name in sources)
        return f"with {shadows} from (\n{query}\n)"
