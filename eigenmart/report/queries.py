"""Runs the queries in one folder of `sql/queries`."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from eigenmart.report.blocks import Row
from eigenmart.warehouse.parsing import parameter_names
from eigenmart.warehouse.sql_files import read_sql


@dataclass(frozen=True)
class ReportQueries:
    connection: DuckDBPyConnection
    folder: str = "report"
    parameters: dict[str, Any] = field(default_factory=dict)

    def given(self, **parameters: Any) -> "ReportQueries":
        """The same queries, each of which gets those of these parameters that it names."""
        return replace(self, parameters=self.parameters | parameters)

    def of(self, folder: str) -> "ReportQueries":
        return replace(self, folder=folder)

    def frame(self, name: str, **parameters: Any) -> pl.DataFrame:
        query = read_sql(f"queries/{self.folder}/{name}")
        values = self.parameters | parameters
        used = {key: values[key] for key in parameter_names(query)}
        return pl.DataFrame(self.connection.sql(query, params=used))  # `.pl()` imports pyarrow

    def rows(self, name: str, **parameters: Any) -> list[Row]:
        return self.frame(name, **parameters).to_dicts()
