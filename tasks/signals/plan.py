"""Which of the file's signals can be computed, in what order, and why the others cannot."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

import polars as pl

from eigenmart.errors import UserError
from eigenmart.signals.columns import OWN_COLUMNS, attribute_name
from eigenmart.signals.definitions import SealedSignal
from eigenmart.tasks.context import AnalysisContext
from eigenmart.user_code.signal_file import Entry
from eigenmart.user_code.signal_runner import SignalRunner
from eigenmart.words import some


@dataclass
class Plan:
    entries: dict[str, Entry]
    attributes: list[str]
    has_undated_sectors: bool
    signals: dict[str, SealedSignal] = field(default_factory=dict)  # those that have not been left out
    digests: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def source_of(self, column: str, reader: SealedSignal) -> str:
        """The name of what a signal means by a column. An attribute may be spelled as its file has it."""
        is_exact = column in OWN_COLUMNS or (column in self.entries and column != reader.name)
        return column if is_exact else attribute_name(column)

    def inputs(self, signal: SealedSignal) -> list[str]:
        """The other signals that it reads."""
        others = self.entries.keys() - {signal.name, *OWN_COLUMNS}
        return [column for column in signal.columns if column in others]

    def lineage(self, name: str) -> set[SealedSignal]:
        """The signal, and all those that it reads directly or through others."""
        return {self.signals[name]}.union(*map(self.lineage, self.inputs(self.signals[name])))

    def uses_undated_sectors(self, name: str) -> bool:
        return self.has_undated_sectors and any("sector" in signal.neutral for signal in self.lineage(name))

    def leave_out(self, faults: Mapping[str, str]) -> None:
        """With all that read them."""
        for name, fault in faults.items():
            self.signals.pop(name, None)
            self.errors.setdefault(name, f"{self.entries[name].place}: the signal {name} is left out. It {fault}.")
            readers = [other for other, signal in self.signals.items() if name in self.inputs(signal)]
            self.leave_out(dict.fromkeys(readers, f"reads {name}, which is left out"))

    def generations(self) -> Iterator[list[SealedSignal]]:
        """Each reads only earlier ones. A signal that is left out meanwhile is not given."""
        done: set[str] = set()
        while ready := [s for name, s in self.signals.items() if name not in done and done.issuperset(self.inputs(s))]:
            yield ready
            done.update(signal.name for signal in ready)

    def rows(self, trials: Mapping[str, str]) -> pl.DataFrame:
        rows = [
            {
                "signal": name,
                "description": entry.description,
                "lookback_days": entry.signal and entry.signal.lookback,
                "is_ranked": entry.signal and entry.signal.is_ranked,
                "neutral_to": (entry.signal and ", ".join(entry.signal.neutral)) or None,
                "uses_undated_sectors": name in self.signals and self.uses_undated_sectors(name),
                "digest": self.digests.get(name),
                "error": self.errors.get(name),
                "trial": trials.get(name),
            }
            for name, entry in self.entries.items()
        ]
        return pl.DataFrame(rows, infer_schema_length=None)


def read_plan(step: AnalysisContext, runner: SignalRunner) -> Plan:
    sectors = step.read("sector_history").drop_nulls("sector")
    attributes = step.query("signals/attribute_names")["attribute"].to_list()
    return make_plan(
        _entries(step, runner),
        attributes,
        has_sectors=bool(step.settings.sectors),
        has_undated_sectors=not sectors["is_dated"].all(),
    )


def make_plan(
    entries: list[Entry], attributes: list[str] | None, *, has_sectors: bool, has_undated_sectors: bool
) -> Plan:
    """With None for `attributes`, their names are unknown, and no signal is left out for lack of an input."""
    plan = Plan({entry.name: entry for entry in entries}, attributes or [], has_undated_sectors)
    plan.signals = {name: entry.signal for name, entry in plan.entries.items() if entry.signal}
    plan.leave_out({name: entry.fault for name, entry in plan.entries.items() if entry.fault})
    for signal in list(plan.signals.values()):
        if attributes is not None and (fault := _missing_input(plan, signal, has_sectors)):
            plan.leave_out({signal.name: fault})
    for signal in (signal for generation in plan.generations() for signal in generation):
        digests = [plan.entries[signal.name].digest, *(plan.digests[name] for name in plan.inputs(signal))]
        plan.digests[signal.name] = hashlib.sha256(repr(digests).encode()).hexdigest()[:16]
    circle = [name for name in plan.signals if name not in plan.digests]
    plan.leave_out(dict.fromkeys(circle, "reads signals that read each other in a circle"))
    return plan


def _entries(step: AnalysisContext, runner: SignalRunner) -> list[Entry]:
    if not (file := step.settings.signals):
        return []
    try:
        entries = runner.read((step.home / file).resolve(), file)
    except UserError as error:
        step.warn(f"Every signal is left out. {error}")
        return []
    if not entries:
        step.note(f"{file} has no signals. Put @signal(lookback=...) above a function that returns an expression.")
    return entries


def _missing_input(plan: Plan, signal: SealedSignal, has_sectors: bool) -> str | None:
    if "sector" in signal.neutral and not has_sectors:
        return "is neutral to sectors, and the universe has no `sectors` file"
    if both := [name for name in plan.inputs(signal) if name in plan.attributes]:
        return f"reads {both[0]}, which is both an attribute and a signal. Rename that signal"
    known = [*OWN_COLUMNS, *plan.attributes]
    for column in signal.columns:
        if column not in (*OWN_COLUMNS, *plan.inputs(signal)) and attribute_name(column) not in plan.attributes:
            near = {"close": ["level"], "volume": ["dollar_volume"]}.get(column)
            near = near or get_close_matches(column, [*known, *plan.entries.keys() - {signal.name}], n=1)
            hint = "".join(f" Did you mean {name}?" for name in near)
            return f"reads {column}, which is no column.{hint} It can read other signals, and {some(known, 20)}"
    return None
