"""Numbers and lists as the page writes them."""

from collections.abc import Iterable

MISSING = "\N{EN DASH}"


def number(value: float | None, spec: str = ".2f") -> str:
    """`spec` is a format such as ".1%" or "+.2f". A value that rounds to zero has no minus sign."""
    if value is None:
        return MISSING
    return format(value, f"+z{spec[1:]}" if spec[0] == "+" else f"z{spec}").replace("-", "\N{MINUS SIGN}")


def numbers(values: Iterable[float | None], spec: str = ".2f") -> list[str]:
    return [number(value, spec) for value in values]


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "\N{HORIZONTAL ELLIPSIS}"
