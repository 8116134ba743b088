"""A checksum of each symbol's received bars, which shows without reading the stored ones that none has changed."""

from datetime import date

import numpy as np
import xxhash

from eigenmart.prices.bars import Bars
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.warehouse.sql_files import read_sql
from eigenmart.warehouse.store import Store


def renew_fingerprints(step: IngestContext, bars: dict[str, Bars], stored_until: date) -> set[str]:
    """Store tonight's, and return the symbols whose bars up to `stored_until` are as they last came."""
    connection = step.store.connection
    connection.execute(read_sql("queries/ingest/create_fingerprints"))
    stored = dict(step.query("ingest/fingerprints").iter_rows())
    pairs = {symbol: _fingerprints(own, stored_until) for symbol, own in bars.items()}
    tonight = {symbol: whole for symbol, (_, whole) in pairs.items()}
    if tonight != stored:
        universe = {"universe": step.universe}
        connection.execute(read_sql("queries/ingest/forget_fingerprints"), universe)
        rows = {"symbols": list(tonight), "fingerprints": list(tonight.values())}
        connection.execute(read_sql("queries/ingest/add_fingerprints"), universe | rows)
    return {symbol for symbol, (past, _) in pairs.items() if stored.get(symbol) == past}


def forget_fingerprints(store: Store, universe: str) -> None:
    """They have no versions, so they cannot be undone with the bars that they describe."""
    store.connection.execute(read_sql("queries/ingest/create_fingerprints"))
    store.connection.execute(read_sql("queries/ingest/forget_fingerprints"), {"universe": universe})


def _fingerprints(bars: Bars, day: date) -> tuple[int, int]:
    """Of the bars up to `day`, and of them all, in one pass."""
    n_past = np.searchsorted(bars.date, np.datetime64(day), "right")
    past, whole = [], []
    for values in vars(bars).values():
        bits = np.ascontiguousarray(values).view(np.int64)
        digest = xxhash.xxh3_64(bits[:n_past].data)
        past.append(digest.digest())
        digest.update(bits[n_past:].data)
        whole.append(digest.digest())
    return xxhash.xxh32_intdigest(b"".join(past)), xxhash.xxh32_intdigest(b"".join(whole))
