"""The trials that have been counted, and which of them each of tonight's signals is."""

import hashlib
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from eigenmart.numerics.arrays import Floats
from eigenmart.numerics.long_form import places, with_keys
from eigenmart.signals.trials import ROUNDING, Candidate, Trial, day_distances, is_same_try
from eigenmart.tasks.changes import CODE
from eigenmart.tasks.context import AnalysisContext


class Ledger:
    """Trials go by their key, which is `signal_trials.digest`. Fingerprints have a row for each trading day."""

    def __init__(self, step: AnalysisContext, keys_in_use: dict[str, str]) -> None:
        """`keys_in_use` has the trial of each signal that the last run stored."""
        self._step, self._keys_in_use, self._days = step, keys_in_use, pl.Series(step.calendar.days)
        rows = step.read("signal_trials")
        self._first_names: dict[str, str] = dict(rows.select("digest", "signal").iter_rows())
        formulas: dict[str, str] = dict(rows.select("digest", "formula_digest").iter_rows())
        self._trials = {key: Trial(formula, self._blank()) for key, formula in formulas.items()}
        stored = step.read("signal_fingerprints").filter(pl.col("date").is_in(self._days.implode()))
        for (key,), own in stored.partition_by("trial", as_dict=True).items():
            self._trials[key].fingerprint[places(self._days, own["date"])] = own["checksum", "size"].to_numpy()

    def _blank(self) -> Floats:
        return np.full((len(self._days), 2), np.nan)

    def fingerprint(self, name: str, last_days: Floats | None) -> Floats:
        """Returns the signal's stored fingerprint, with its end replaced by the days that were computed tonight."""
        key = self._keys_in_use.get(name)
        whole = self._trials[key].fingerprint.copy() if key else self._blank()
        if last_days is not None:
            whole[len(whole) - len(last_days) :] = last_days
        return whole

    def differs(self, name: str, last_days: Floats, days: slice) -> bool:
        """Returns whether the signal was computed to other values than its stored ones on those days."""
        distances = day_distances(self.fingerprint(name, last_days)[days], self.fingerprint(name, None)[days])
        return bool(len(distances) and distances.mean() > ROUNDING)

    def record(self, candidates: dict[str, Candidate], since: date) -> dict[str, str]:
        """Stores the trials, with a new one for each signal that is none of them. Returns each signal's key.

        `since` is the first day on which any signal was computed tonight.
        """
        keys: dict[str, str] = {}
        in_use: dict[str, Trial] = {}
        # Signals with unchanged formulas go first, so that a new copy of one does not take its trial away.
        for name in sorted(candidates, key=lambda name: not self._has_its_formula(name, candidates[name])):
            candidate = candidates[name]
            keys[name] = key = self._find(name, candidate, in_use) or self._new_key(candidate)
            in_use.setdefault(key, Trial(candidate.formula_digest, candidate.fingerprint))
            self._first_names.setdefault(key, name)
        self._write(in_use, since if keys.items() <= self._keys_in_use.items() else date.min)
        return keys

    def _has_its_formula(self, name: str, candidate: Candidate) -> bool:
        key = self._keys_in_use.get(name)
        return key is not None and self._trials[key].formula_digest == candidate.formula_digest

    def _find(self, name: str, candidate: Candidate, in_use: dict[str, Trial]) -> str | None:
        """Two formulas never share a trial on one night, because later days may tell them apart."""
        for key, trial in in_use.items():
            if trial.formula_digest == candidate.formula_digest and is_same_try(
                replace(candidate, has_drifted=False), trial, was_in_use=False
            ):
                return key
        own = self._keys_in_use.get(name)
        # An upgrade of Eigenmart can change both the digest and the values, and neither is the user's try.
        is_upgrade = CODE in self._step.own_causes
        if own and own not in in_use and (is_upgrade or is_same_try(candidate, self._trials[own], was_in_use=True)):
            return own
        others = (key for key in self._trials if key != own and key not in in_use)
        return next((key for key in others if is_same_try(candidate, self._trials[key], was_in_use=False)), None)

    def _new_key(self, candidate: Candidate) -> str:
        key = candidate.formula_digest
        while key in self._first_names:
            key = hashlib.sha256(key.encode()).hexdigest()[:16]
        return key

    def _write(self, in_use: dict[str, Trial], since: date) -> None:
        rows = [(key, self._first_names[key], trial.formula_digest) for key, trial in (self._trials | in_use).items()]
        self._step.write("signal_trials", pl.DataFrame(rows, ["digest", "signal", "formula_digest"], orient="row"))
        first, frames = self._step.calendar.position(since), []
        for key, trial in in_use.items():
            checksums, sizes = trial.fingerprint[first:].T
            days = pl.DataFrame({"date": self._days[first:], "checksum": checksums, "size": sizes})
            frames.append(with_keys(days, trial=key))
        if in_use and since < date.max:
            self._step.write("signal_fingerprints", frames, since=since, trial=list(in_use))
