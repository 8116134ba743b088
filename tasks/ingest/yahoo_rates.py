"""Exchange rates from Yahoo, which quotes every currency against the dollar."""

from collections.abc import Collection
from datetime import date

from eigenmart.errors import TransientError, UserError
from eigenmart.prices.currencies import Quotes, Rates
from eigenmart.tasks.ingest.context import IngestContext
from eigenmart.tasks.ingest.yahoo_client import DownloadError, YahooClient


def download_quotes(step: IngestContext, currencies: Collection[str], since: date) -> Quotes:
    """Whole histories, since they are few. A failure fails the universe: yesterday's rate would give wrong returns."""
    client, quotes = YahooClient(step.settings.yahoo, step.cache_home or step.home), {}
    for currency in sorted(set(currencies) - {"USD"}):
        try:
            bars = client.download(f"{currency}=X", since).bars
        except DownloadError as error:
            if error.is_unknown:
                cure = "Name a file of rates in `fx`, or correct the currency with `listings`."
                raise UserError(f"Yahoo has no exchange rates for {currency}. {error} {cure}") from None
            raise TransientError(f"The exchange rates for {currency} could not be downloaded. {error}") from None
        if bars := bars[bars.is_priced]:
            quotes["USD", currency] = Rates(bars.date, bars.close)
    return quotes
