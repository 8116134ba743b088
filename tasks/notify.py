"""Sends messages to the apprise URLs in the environment. They hold secrets, so nothing here repeats them.

A message waits in the outbox until every URL has taken it.
"""

import hashlib
import json
import logging
import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from eigenmart.errors import TransientError, UserError
from eigenmart.warehouse.book_readers import book_readers
from eigenmart.warehouse.journal import write_json

URLS_VARIABLE = "EIGENMART_NOTIFY_URLS"
KEPT_DAYS = 30


@dataclass
class Message:
    title: str
    body: str
    written_at: float = field(default_factory=time.time)
    reached: list[str] = field(default_factory=list)  # a mark for each URL that has taken it


def post(home: Path, name: str, message: Message) -> None:
    """Put it in the outbox, unless there is nobody to send it to."""
    if _urls():
        write_json(_outbox(home) / f"{name}.json", asdict(message), home, book_readers(home))


def withdraw(home: Path, name: str) -> None:
    (_outbox(home) / f"{name}.json").unlink(missing_ok=True)


def send_outbox(home: Path) -> list[int]:
    """Oldest first. Returns the numbers of the URLs that failed, each of which is given up at its first failure."""
    failed: list[int] = []
    for path, message in _waiting(home) if _urls() else []:
        failed += send(message, skipped=failed)
        with suppress(OSError):  # The message is then sent again, which is better than holding up the later ones.
            if {_mark(url) for url in _urls()} <= set(message.reached):
                path.unlink()
            else:
                write_json(path, asdict(message), home, book_readers(home))
    return sorted(failed)


def send(message: Message, skipped: Collection[int] = ()) -> list[int]:
    """Returns the numbers of the URLs that failed."""
    failed = []
    for number, url in enumerate(_urls(), start=1):
        if number not in skipped and _mark(url) not in message.reached:
            try:
                _retried(partial(_deliver, url, message), f"URL {number}")
                message.reached.append(_mark(url))
            except UserError:
                failed.append(number)
    return failed


def describe_failure(numbers: list[int]) -> str:
    return f"No message reached URL number {', '.join(map(str, numbers))} in {URLS_VARIABLE}."


def _urls() -> list[str]:
    return os.environ.get(URLS_VARIABLE, "").split()


def _mark(url: str) -> str:
    """Enough to tell a few URLs apart, and too little to confirm a guessed password."""
    return hashlib.sha256(url.encode()).hexdigest()[:6]


def _outbox(home: Path) -> Path:
    return home / "releases" / "outbox"


def _waiting(home: Path) -> list[tuple[Path, Message]]:
    found = []
    for path in _outbox(home).glob("[0-9]*.json"):
        try:
            message = Message(**json.loads(path.read_bytes()))
        except (TypeError, ValueError):
            message = Message("Eigenmart: a message was lost", f"{path} was damaged before it could be sent.")
        except PermissionError:  # The message stays for the account that wrote it.
            continue
        if time.time() - message.written_at < KEPT_DAYS * 86_400:
            found.append((path, message))
        else:
            with suppress(OSError):
                path.unlink()
    return sorted(found, key=lambda pair: pair[1].written_at)


def _retried(delivery: "partial[None]", subject: str) -> None:
    # A typo in the settings is reported without waiting for Prefect to be imported.
    context = sys.modules.get("prefect.context")
    if context and context.FlowRunContext.get():
        from eigenmart.tasks.prefect_tasks import DELIVERY_RETRY_SECONDS, run_task

        run_task("notify", delivery, subject=subject, retry_seconds=DELIVERY_RETRY_SECONDS)
    else:
        delivery()


def _deliver(url: str, message: Message) -> None:
    """Send one message to one URL."""
    import apprise

    # Both log the URLs that they use.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    if not (service := apprise.Apprise.instantiate(url)):
        raise UserError("This is not a URL that apprise takes.")
    if "overflow=" not in url:  # by default apprise sends it whole, and Discord or Pushover refuses a long one
        service.overflow_mode = apprise.OverflowMode.SPLIT
    # Saying that it is text makes apprise escape it for services that take HTML or Markdown.
    if not apprise.Apprise(service).notify(message.body, message.title, body_format=apprise.NotifyFormat.TEXT):
        raise TransientError("The service did not take the message.")
