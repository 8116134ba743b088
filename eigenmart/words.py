"""Counts and lists, as messages spell them."""

import json
from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more


def toml_text(text: str) -> str:
    """In quotes, as the settings file takes it."""
    return json.dumps(text, ensure_ascii=False)
