"""What became of a flagged bar, for the summary and the page alike."""

_MENDED = {
    "unlisted_split": "adjusted for it",
    "possible_split": "left in the returns but out of the estimates",
    "bad_dividend": "mended",
    "override": "taken as you gave it",
    "new_listing": "taken as another company's first",
}


def issue_outcome(kind: str, is_excluded: bool) -> str:
    return "kept out" if is_excluded else _MENDED.get(kind, "flagged and left in")
