"""The command line. Each command imports what it needs, so that queries never wait for Prefect."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from warehouse.errors import UserError

app = typer.Typer(
    help="A nightly warehouse of market structure.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Home = Annotated[
    Path,
    typer.Option(
        envvar="EIGENMART_HOME",
        resolve_path=True,
        file_okay=False,
        help="Folder of the settings and the results.",
    ),
]
HERE = Path()


@app.command()
def demo(home: Home = HERE) -> None:
    """Run a night on a simulated market, offline."""
    from flows.demo import write_demo

    write_demo(home)
    run(home)


@app.command()
def init(
    home: Home = HERE,
    prices: Annotated[str | None, typer.Option(help="Your own file, folder or glob, in place of Yahoo.")] = None,
    symbol: Annotated[str | None, typer.Option(help="The symbol of a single file that names none.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 01/02/2024.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="For numbers such as 1,234.")] = None,
) -> None:
    """Write a commented eigenmart.toml."""
    from flows.init import write_settings

    print("\n".join(write_settings(home, prices, symbol=symbol, date_order=date_order, decimal=decimal)))


@app.command()
def run(
    home: Home = HERE,
    as_of: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Read nothing dated after this day.")
    ] = None,
) -> None:
    """Run one night, catching up on every missed day."""
    from flows.prefect_setup import configure_prefect
    from flows.progress import progress
    from flows.settings import load_settings
    from flows.summary import summarize

    load_settings(home)  # a typo should not have to wait for Prefect to start
    configure_prefect(home)
    with progress("starting Prefect"):
        from prefect import get_client

        from flows.nightly import nightly

        get_client(sync_client=True)
    nightly(home, as_of and as_of.date())
    print(summarize(home))


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="A read-only query.")],
    home: Home = HERE,
    output: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
) -> None:
    """Query the warehouse."""
    from warehouse.query import print_query

    print_query(home, query, output)


def main() -> None:
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
