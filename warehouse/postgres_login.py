"""Connects to PostgreSQL. No error from here repeats any part of the URL."""

import re
from typing import TYPE_CHECKING

from eigenmart.errors import TransientError, UserError

if TYPE_CHECKING:
    from adbc_driver_manager.dbapi import Connection

# A server that is down, or that vanishes in the middle, must not hold up the night.
_PATIENCE = "connect_timeout=5&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=60000"
# libpq quotes a URL that it cannot parse, and takes the tail of a password with an @ in it for the host.
_CONNECTION_FAULTS: dict[str, tuple[type[UserError], str]] = {
    "Connection refused|No such file": (
        TransientError,
        "nothing is listening there. Start the server, or check the host and port",
    ),
    "timeout expired|timed out": (
        TransientError,
        "the server did not answer. Check that it is up, and the host and port",
    ),
    "authentication failed|no password|role .* does not exist": (
        UserError,
        "it refused the login. Check the user and password",
    ),
    "database .* does not exist": (UserError, "that database does not exist. Create it, or check its name"),
    "pg_hba.conf": (UserError, "the server's pg_hba.conf does not admit this user from this machine"),
    "SSL|certificate": (UserError, "no secure connection could be agreed. Check sslmode and the certificates"),
    "too many|slots are reserved|system is": (TransientError, "the server is not taking connections now"),
}
_URL_CURE = "write it as postgresql://user:password@host:port/database, with any @ / : % in the password %-encoded"


def connect(url: str, what: str) -> "Connection":
    """`what` names the database in errors."""
    try:
        from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
    except ImportError:
        raise UserError(
            'PostgreSQL needs the postgres extra. In a clone of Eigenmart: uv tool install --force ".[postgres]"'
        ) from None
    try:
        connection: Connection = dbapi.connect(_with_patience(url, what))
    except (dbapi.Error, ValueError) as error:
        faults = [fault for pattern, fault in _CONNECTION_FAULTS.items() if re.search(pattern, str(error))]
        kind, words = (
            faults[0] if faults else (TransientError, f"its URL leads to no server. Check the host, and {_URL_CURE}")
        )
        raise kind(f"Cannot connect to {what}: {words}.") from None
    return connection


def server_words(message: str) -> str:
    """What the server said, without the driver's wrapping."""
    said = re.findall(r"(?:ERROR|FATAL|DETAIL): +(.+)", message) or ["the connection was lost"]
    return "; ".join(said).rstrip(".")


def _with_patience(url: str, what: str) -> str:
    start = re.match(r"postgres(ql)?://([^@/]*@)?", url)
    if not start:
        raise UserError(f"The URL of {what} is not one that PostgreSQL takes: {_URL_CURE}.")
    address, _, options = url[start.end() :].partition("?")
    # The user's own options come last, and so win.
    return f"{start[0]}{address}?{_PATIENCE}&{options}".removesuffix("&")
