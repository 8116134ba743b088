"""What is unknown or only estimated about a book, in words. The summary, the page, `status` and orders share these.

It imports little, since monitors call `status` often.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from eigenmart.words import count, some

_Row = Mapping[str, Any]


def unchecked_limits(limits: Iterable[_Row]) -> list[str]:
    """Names the limits that are not checked, in one line for each reason. `limits` are rows of `books/limits.sql`."""
    names = defaultdict(list)
    for limit in limits:
        if limit["state"] == "not checked":
            names[limit["reason"]].append(limit["name"])
    return [f"{', '.join(sorted(own))}, since {reason}" for reason, own in sorted(names.items())]


def left_out_of_return(book: _Row) -> str | None:
    """Says what the day's return leaves out. `book` is a row of `books/today.sql`."""
    if not (n_left_out := book["n_left_out"]):
        return None
    size = f"{book['left_out_weight']:.1%} of the account" if book["left_out_weight"] else "of unknown size"
    largest = f"the largest is {book['largest_left_out']}" if n_left_out > 1 else book["largest_left_out"]
    outcome = (
        "the day has no return, since it would leave" if book["total_return"] is None else "the day's return leaves"
    )
    return f"{outcome} out {count(n_left_out, 'position')} with no close, {size} ({largest})"


def estimated_deltas(options: Sequence[str]) -> str:
    """Says which options have a delta that does not come from the book's file."""
    return f"the delta of {some(options, 3)} is estimated, since the file gives none"


def failed_checks(checks: Sequence[_Row]) -> str:
    """Lists checks with their figures. `checks` are rows of `books/failed_checks.sql`."""
    return some([_failed_check(check) for check in checks], 3, "; ")


def _failed_check(check: _Row) -> str:
    subject = "" if check["subject"] == "all" else f" for {check['subject']}"
    figures = [f"{name} {round(check[name], 2):,.12g}" for name in ("expected", "found") if check[name] is not None]
    listed = f" ({', '.join(figures)})" if figures else ""
    return f"'{check['check_name']}'{subject} on {check['date']}{listed}"
