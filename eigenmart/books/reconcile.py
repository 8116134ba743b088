"""Chooses the one reading of a positions file that its own numbers and the closes bear out, or refuses the file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import polars as pl

from eigenmart.books.account_checks import have_whole_weights
from eigenmart.books.checks import NO_CHECKS, failures
from eigenmart.books.currencies import Denomination, denominations, own_currency, with_currencies
from eigenmart.books.refusals import UnreconciledError
from eigenmart.books.statement import Doubt, Proof, Statement
from eigenmart.books.valuation import Terms, Valuation, value_statement
from eigenmart.errors import UserError
from eigenmart.prices.currencies import main_unit

# A reading that is not the default must bring the values this near to the closes.
_NEAR, _NEAR_FOR_AN_UNNAMED_CURRENCY = 0.03, 0.015
# One reading beats another if it is this many times as near.
_DECISIVE = 3
_SAME_RATE = 0.005

# Gives a statement's lines with their listings and closes, and the statement as it is dated.
Prepare = Callable[[Statement], tuple[Statement, pl.DataFrame]]


def reconcile(readings: Sequence[Statement], prepare: Prepare, terms: Terms) -> Valuation:
    """`readings` are all that the file's text allows, the default first. Raises `UnreconciledError`."""
    valued = []
    for reading in readings:
        try:
            valuation = _in_its_currency(*prepare(reading), terms)
        except UserError:
            if len(readings) == 1:
                raise
        else:
            valued.append(replace(valuation, refusal=valuation.refusal or _open_question(valuation)))
    sound = [own for own in valued if not own.refusal]
    if len(sound) == 1:
        return sound[0]
    # With several readings, the question that tells them apart says more than the failure of any one.
    question = readings[0].doubts[0].question if len(readings) > 1 else valued[0].refusal
    raise UnreconciledError(str(question), valued[0].checks if valued else NO_CHECKS)


def is_borne_out(valuation: Valuation) -> bool:
    """Whether most of its lines are their shares times a recent close."""
    return _misfit(valuation.lines) <= _NEAR


def _is_contender(other: Valuation, default: Valuation) -> bool:
    """The closes must bear out the very lines that this reading values otherwise, or else the sums must."""
    rows = other.lines["value_unit"].ne_missing(default.lines["value_unit"])
    if _DECISIVE * (misfit := _misfit(other.lines.filter(rows))) < _misfit(default.lines.filter(rows)):
        return misfit <= _NEAR
    if other.lines.filter(rows, "has_value")["misfit"].count():
        return False
    key, failed = ["date", "check_name", "subject"], failures(default.checks)
    return failed.height > 0 and failed.join(other.checks.filter("is_passed"), on=key, how="anti").is_empty()


def _in_its_currency(statement: Statement, lines: pl.DataFrame, terms: Terms) -> Valuation:
    quotes = terms.quotes
    home = quotes.currency or own_currency(statement)
    tried: list[list[str | None]] = []

    def value(candidates: Iterable[Denomination]) -> list[Valuation]:
        found = []
        for denomination in candidates:
            own = with_currencies(lines, denomination, home, quotes)
            if (units := own["value_unit"].to_list()) not in tried:
                tried.append(units)
                found.append(value_statement(statement, own, denomination, home, terms))
        return found

    default, *others = value(denominations(lines, statement.base_currency, home, quotes))
    others = [own for own in others if not own.refusal]
    if not default.refusal and not any(_is_contender(own, default) for own in others):
        return _unless_foreign_values_are_open(default, others, terms.file)

    has_failed = failures(default.checks).height > 0
    fitting = [own for own in others if _is_contender(own, default)]
    if not fitting and has_failed and default.lines.drop_nulls("misfit")["symbol"].n_unique() > 1:
        unnamed = value(Denomination("base", code) for code in sorted(quotes.quoted_currencies()))
        near = [own for own in unnamed if not own.refusal and _misfit(own.lines) <= _NEAR_FOR_AN_UNNAMED_CURRENCY]
        fitting = [own for own in near if _beats(own, default)]
    best = [own for own in fitting if not any(_beats(other, own) for other in fitting)]
    if not best:
        return default
    if rival := next((own for own in best[1:] if _differing(best[0], own).any()), None):
        return replace(default, refusal=_currency_question(best[0], rival, terms.file))
    return best[0]


def _unless_foreign_values_are_open(default: Valuation, others: list[Valuation], file: str) -> Valuation:
    """A foreign listing's value may be in its own currency as well as in the universe's, if nothing says which."""
    local = next((own for own in others if own.denomination.unit != "base"), None)
    if default.denomination.is_stated or not local or _beats(default, local):
        return default
    if not (_differing(default, local) & default.lines["has_value"]).any():
        return default
    return replace(default, refusal=_currency_question(default, local, file))


def _differing(one: Valuation, other: Valuation) -> pl.Series:
    return ((one.lines["value_unit_rate"] / other.lines["value_unit_rate"] - 1).abs() > _SAME_RATE).fill_null(False)


def _beats(one: Valuation, other: Valuation) -> bool:
    rows = _differing(one, other)
    return _DECISIVE * _misfit(one.lines.filter(rows)) < _misfit(other.lines.filter(rows))


def _misfit(lines: pl.DataFrame) -> float:
    """Infinite if no line can be set against a close."""
    median = lines["misfit"].median()
    return median if isinstance(median, float) else float("inf")


def _currency_question(one: Valuation, other: Valuation, file: str) -> str:
    row = int(_differing(one, other).arg_true()[0])
    codes = [own.lines["value_unit"][row] for own in (one, other)]
    place = f"{file}, line {one.lines['line'][row]} has a value that may be in {codes[0]} or in {codes[1]}."
    if main_unit(codes[0]) == main_unit(codes[1]):
        return (
            f'{place} If such values are in {main_unit(codes[0])}, set currency = "local". '
            "Otherwise give the file a column of shares, or one of currencies."
        )
    settings = [own.denomination.base if own.denomination.unit == "base" else "local" for own in (one, other)]
    return (
        f'{place} If the values are in {one.denomination.words}, set currency = "{settings[0]}". '
        f'If they are in {other.denomination.words}, set currency = "{settings[1]}".'
    )


def _open_question(valuation: Valuation) -> str | None:
    doubts = valuation.statement.doubts
    return next(
        (own.question for own in doubts if not any(_holds(proof, own, valuation) for proof in own.proofs)), None
    )


def _holds(proof: Proof, doubt: Doubt, valuation: Valuation) -> bool:
    lines = valuation.lines
    if proof == "total":
        return valuation.checks.filter("is_passed", "is_of_all")["date"].n_unique() == lines["date"].n_unique()
    if proof == "weights":
        return have_whole_weights(lines)
    doubted = lines.filter(pl.col("line").is_in(doubt.lines))
    if proof == "values":
        return bool(doubted["fits"].fill_null(False).all())
    return doubted["misfit"].null_count() == 0 and bool((doubted["misfit"] <= _NEAR).all())
