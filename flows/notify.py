"""Sends a message to the apprise URLs in the environment. They hold secrets, so nothing here repeats them."""

import logging
import os

from warehouse.errors import UserError

URLS_VARIABLE = "EIGENMART_NOTIFY_URLS"


def notify(title: str, body: str) -> None:
    """Does nothing where the variable is not set."""
    urls = os.environ.get(URLS_VARIABLE, "").split()
    if not urls:
        return
    import apprise

    # Both log the URLs that they use.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    undelivered = []
    for number, url in enumerate(urls, start=1):
        target = apprise.Apprise()
        # Saying that it is text makes apprise escape it for services that take HTML or Markdown.
        if not (target.add(url) and target.notify(body, title, body_format=apprise.NotifyFormat.TEXT)):
            undelivered.append(str(number))
    if undelivered:
        raise UserError(f"No message reached URL number {', '.join(undelivered)} in {URLS_VARIABLE}.")
