"""Reads each of a universe's small files with the settings that concern it, for a run and for a check alike."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eigenmart.errors import UserError
from eigenmart.prices.currencies import Quotes
from eigenmart.readers import read_attributes, read_members, read_overrides, read_rates, read_renames, read_sectors
from eigenmart.readers.records import Listener, ignore
from eigenmart.readers.refusals import failing_alone
from eigenmart.settings.attributes import AttributeFile
from eigenmart.settings.universe import UniverseSettings
from eigenmart.words import some


@dataclass(frozen=True)
class SmallFiles:
    home: Path
    settings: UniverseSettings
    note_about: Callable[[str], Listener]  # is given the file's name
    describe: Listener = ignore

    def members(self, file: str, priced: Collection[str]) -> pl.DataFrame:
        """`priced` are the symbols that have prices, without the benchmark."""
        return read_members(
            self.home / file,
            date_order=self.settings.date_order,
            columns=self.settings.members_columns,
            end=self.settings.members_end,
            others=self.settings.symbols or priced,
            note=self.note_about(file),
            describe=self.describe,
        )

    def sectors(self, file: str) -> pl.DataFrame:
        return read_sectors(
            self.home / file,
            date_order=self.settings.date_order,
            columns=self.settings.sectors_columns,
            note=self.note_about(file),
            describe=self.describe,
        )

    def overrides(self, file: str) -> pl.DataFrame:
        return read_overrides(
            self.home / file,
            date_order=self.settings.date_order,
            decimal=self.settings.decimal,
            columns=self.settings.overrides_columns,
            describe=self.describe,
        )

    def renames(self, file: str) -> pl.DataFrame:
        return read_renames(
            self.home / file,
            date_order=self.settings.date_order,
            columns=self.settings.renames_columns,
            note=self.note_about(file),
            describe=self.describe,
        )

    def rates(self, file: str, home_currency: str) -> Quotes:
        return read_rates(
            self.home / file,
            home_currency,
            date_order=self.settings.date_order,
            decimal=self.settings.decimal,
            columns=self.settings.fx_columns,
            note=self.note_about(file),
            describe=self.describe,
        )

    def attributes(self, entry: AttributeFile) -> pl.DataFrame:
        with failing_alone(entry.file, "symbol, known and numbers"):
            return read_attributes(
                self.home / entry.file,
                date_order=self.settings.date_order,
                decimal=self.settings.decimal,
                columns=entry.columns,
                where=entry.where,
                entry=entry.model_dump(exclude={"columns"}, exclude_none=True),
                note=self.note_about(entry.file),
                describe=self.describe,
            )


def refuse_repeated_attributes(file: str, rows: pl.DataFrame, files_by_attribute: Mapping[str, str]) -> None:
    """`files_by_attribute` has the attributes of the files that come earlier in the settings."""
    if repeated := sorted(files_by_attribute.keys() & set(rows["attribute"].unique())):
        raise UserError(
            f"{file} is not used, because {files_by_attribute[repeated[0]]} already gives {some(repeated)}. "
            "An attribute must come from one file. Rename it in one of the two, or join the files."
        )
