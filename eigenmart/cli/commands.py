"""The command line. Each command imports what it needs, so that queries never wait for Prefect."""

import os
import signal
import sys
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from eigenmart.errors import UserError, describe_file_error
from eigenmart.paths import local_path
from eigenmart.words import count

app = typer.Typer(
    help="A nightly warehouse of market structure.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _home_folder(path: Path) -> Path:
    return local_path(path, "--home or EIGENMART_HOME").resolve()


Home = Annotated[
    Path,
    typer.Option(
        envvar="EIGENMART_HOME",
        callback=_home_folder,
        file_okay=False,
        help="Folder of the settings and the results.",
    ),
]
RunOption = Annotated[int | None, typer.Option("--run", help="An earlier run, in place of the latest.")]
Format = Annotated[Literal["table", "csv", "json"], typer.Option("--format")]
HERE = Path()
PARTIAL = 3


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from eigenmart.version import code_version

        print(f"eigenmart {code_version()}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(home: Home = HERE) -> None:
    """Run a night on a simulated market, offline."""
    from eigenmart.cli.demo import write_demo

    write_demo(home)
    os.environ.setdefault("PREFECT_API_URL", "")  # or a profile would take the demo to the user's own server
    run(home)


@app.command()
def init(
    home: Home = HERE,
    prices: Annotated[str | None, typer.Option(help="Your own file, folder or glob, in place of Yahoo.")] = None,
    symbol: Annotated[str | None, typer.Option(help="The symbol of a single file that names none.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 01/02/2024.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="For numbers such as 1,234.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(help="What a column holds, such as close=Mid or date=2. May be repeated.")
    ] = None,
    returns: Annotated[Literal["percent", "fraction"] | None, typer.Option(help="For files of returns.")] = None,
) -> None:
    """Write a commented eigenmart.toml."""
    from eigenmart.cli.init import to_columns, write_settings

    spellings = {"symbol": symbol, "date_order": date_order, "decimal": decimal}
    print("\n".join(write_settings(home, prices, **spellings, columns=to_columns(column or []), returns=returns)))


@app.command()
def run(
    home: Home = HERE,
    as_of: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Read nothing dated after this day.")
    ] = None,
    accept_losses: Annotated[
        bool, typer.Option("--accept-losses", help="What is gone from the files is meant to be gone.")
    ] = False,
    replace_mirror: Annotated[
        bool, typer.Option("--replace-mirror", help="Take over a mirror that another warehouse has filled.")
    ] = False,
) -> None:
    """Run one night, catching up on every missed day. Exits with 3 if it published but a part failed."""
    from eigenmart.flows.launch import run_night

    day = as_of.date() if as_of else None
    if run_night(home, day, accept_losses=accept_losses, replace_mirror=replace_mirror).error:
        raise typer.Exit(PARTIAL)


@app.command()
def check(home: Home = HERE, output: Format = "table") -> None:
    """Say how each file is understood and whether each book adds up. Exits with 1 if a run would refuse a file."""
    from eigenmart.cli.check import print_check

    raise typer.Exit(0 if print_check(home, output) else 1)


@app.command()
def schedule(home: Home = HERE) -> None:
    """Run every night at the time in the settings, until stopped."""
    from eigenmart.flows.launch import run_schedule

    run_schedule(home)


@app.command()
def status(home: Home = HERE) -> None:
    """Show the last run and the data's age. Exits with 1 if the run had a failure or the data is stale."""
    from eigenmart.cli.status import read_status

    text, is_well = read_status(home, date.today())
    print(text)
    raise typer.Exit(0 if is_well else 1)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="A read-only query.")],
    home: Home = HERE,
    output: Format = "table",
) -> None:
    """Query the warehouse."""
    from eigenmart.cli.query import print_query

    print_query(home, query, output)


@app.command()
def risk(
    book: Annotated[str | None, typer.Argument(help="A book or a strategy. By default, the only book.")] = None,
    home: Home = HERE,
    universe: Annotated[str | None, typer.Option(help="Where several have that book.")] = None,
    day: Annotated[str | None, typer.Option("--date", help="An earlier close, such as 2024-03-08.")] = None,
    shares: Annotated[list[str] | None, typer.Option(help="A trade, such as AAPL=100. May be repeated.")] = None,
    value: Annotated[list[str] | None, typer.Option(help="A trade in money, such as AAPL=-50000.")] = None,
    weight: Annotated[list[str] | None, typer.Option(help="A trade as a weight, such as AAPL=2%.")] = None,
    replay: Annotated[list[str] | None, typer.Option(help="A past period, such as 2020-02-19..2020-03-23.")] = None,
    shock: Annotated[
        list[str] | None, typer.Option(help="A symbol's or a theme's move, such as Energy=-10%. Several apply at once.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(help="Explain the return and the change in risk since this close.")
    ] = None,
    covariance: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Only write the covariance matrix, to a .csv or .parquet file.")
    ] = None,
    output: Format = "table",
) -> None:
    """Explain a book's risk, and try trades and scenarios on it. Nothing is stored."""
    from eigenmart.api.connection import Warehouse
    from eigenmart.cli.risk import Question, answer, remarks, title, write_covariance
    from eigenmart.cli.sections import print_remarks, print_sections

    covariance = covariance and local_path(covariance, "--covariance")
    with Warehouse(home) as warehouse:
        if covariance:
            if shares or value or weight or replay or shock or since:
                raise UserError("--covariance only writes the matrix. Ask about trades and scenarios apart.")
            universe = warehouse.book(book, universe, day).stored.universe if book else universe
            print(write_covariance(warehouse, universe, day, covariance))
        else:
            held = warehouse.book(book, universe, day)
            question = Question(shares or [], value or [], weight or [], replay or [], shock or [], since)
            print_sections(title(held), answer(held, question), output)
            print_remarks(remarks(held), output)


@app.command()
def orders(
    book: Annotated[str | None, typer.Argument(help="By default, the only book that follows a strategy.")] = None,
    home: Home = HERE,
    universe: Annotated[str | None, typer.Option(help="Where several have that book.")] = None,
    follow: Annotated[str | None, typer.Option(help="A strategy, in place of the one that it follows.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A limit, such as max_turnover. May be repeated.")] = None,
    output: Format = "table",
) -> None:
    """List the orders that take a book to its strategy at the last close. Nothing is stored or sent."""
    from eigenmart.cli.orders import print_orders

    print_orders(home, book, universe, follow, ignore or [], output)


@app.command()
def report(home: Home = HERE, run_id: RunOption = None) -> None:
    """Write the morning report again."""
    from eigenmart.report.writing import write_report

    print(write_report(home, run_id))


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False, help="Where the files go.")],
    home: Home = HERE,
    file_format: Annotated[Literal["parquet", "csv"], typer.Option("--format")] = "parquet",
    run_id: RunOption = None,
    table: Annotated[list[str] | None, typer.Option(help="Only this table or view. May be repeated.")] = None,
) -> None:
    """Write the tables and views as files."""
    from eigenmart.progress import progress
    from eigenmart.warehouse.export import export

    folder = local_path(folder, "The folder to export to")
    with progress("export"):
        files = export(home, folder, file_format, run_id, table or [])
    print(f"Wrote {count(len(files), 'file')} in {folder}")


@app.command()
def diff(run_a: int, run_b: int, home: Home = HERE) -> None:
    """Say which tables changed between two runs, by how much, and why."""
    from eigenmart.cli.versions import describe_diff

    print(describe_diff(home, run_a, run_b))


@app.command()
def prune(
    home: Home = HERE,
    keep: Annotated[
        int | None, typer.Option(min=1, help="Latest runs to keep, in place of versions.keep_runs.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Drop all but the latest runs for good. Current rows and versions.pinned_runs stay."""
    from eigenmart.cli.versions import describe_prune
    from eigenmart.progress import progress

    with progress("prune"):
        outcome = describe_prune(home, keep, dry_run)
    print(outcome)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a run can say that it was stopped
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {describe_file_error(error)}")
    except Exception as error:
        import duckdb

        from eigenmart.flows.failures import is_stop
        from eigenmart.warehouse.releases import unreadable

        if isinstance(error, duckdb.Error):  # DuckDB finds a damaged block only when a query reads it
            sys.exit(f"Error: {unreadable(error)}")
        if is_stop(error):
            sys.exit("Stopped.")
        raise
