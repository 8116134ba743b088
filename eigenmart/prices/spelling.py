"""One share class goes by BRK.B, BRK-B, BRK/B and brk b. These find the price source's own spelling."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

Speller = Callable[[str], str]


def speller(known: Iterable[str]) -> Speller:
    """Maps a name to the one known symbol that it stands for, and any other name to itself."""
    by_key = defaultdict(list)
    for symbol in known:
        by_key[_key(symbol)].append(symbol)

    def spell(name: str) -> str:
        matches = by_key.get(_key(name), [])
        return matches[0] if len(matches) == 1 else name

    return spell


def _key(name: str) -> str:
    return re.sub(r"[./ _]", "-", name.strip().upper())


def yahoo_spelling(name: str) -> str:
    """A share class takes a dash. A dot stays before an exchange, of which L, T, V and F have one letter."""
    return re.sub(r"(?:[/ ]|\.(?![LTVF]$))([A-Z])(?=$|\.)", r"-\1", name.strip().upper())


def nearest(name: str, known: Iterable[str]) -> str:
    by_key = {_key(symbol): symbol for symbol in known}
    return by_key[difflib.get_close_matches(_key(name), by_key, n=1, cutoff=0)[0]]
