"""Numbers and sentences as the page writes them."""

MISSING = "\N{EN DASH}"


def number(value: float | None, spec: str = ".2f") -> str:
    """`spec` is a format such as ".1%" or "+.2f". A value that rounds to zero has no minus sign."""
    if value is None:
        return MISSING
    return format(value, f"+z{spec[1:]}" if spec[0] == "+" else f"z{spec}").replace("-", "\N{MINUS SIGN}")


def money(amount: float | None, currency: str | None, spec: str = ",.0f") -> str:
    return "" if amount is None else f"{number(amount, spec)} {currency or ''}".rstrip()


def sentence(text: str) -> str:
    """Of a line that the summary prints."""
    return f"{capitalised(text).removesuffix('.')}.".replace("`nav`", "the nav setting")


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the tickers in the text as they are."""
    return text[:1].upper() + text[1:]


def joined(*parts: str | None, separator: str = ", ") -> str:
    """Those parts that are not empty."""
    return separator.join(filter(None, parts))
