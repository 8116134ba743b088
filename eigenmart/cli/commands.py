"""The command line. Each command imports what it needs, so that queries never wait for Prefect."""

import sys
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from tasks.words import count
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
RunOption = Annotated[int | None, typer.Option("--run", help="An earlier run, in place of the latest.")]
HERE = Path()
PARTIAL = 3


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
    """Run one night, catching up on every missed day. Exits with 3 if it published but a part failed."""
    from flows.launch import run_night

    if run_night(home, as_of.date() if as_of else None).error:
        raise typer.Exit(PARTIAL)


@app.command()
def schedule(home: Home = HERE) -> None:
    """Run every night at the time in the settings, until stopped."""
    from flows.launch import run_schedule

    run_schedule(home)


@app.command()
def status(home: Home = HERE) -> None:
    """Show the last run and the data's age. Exits with 1 if the run had a failure or the data is stale."""
    from flows.status import read_status

    text, is_well = read_status(home, date.today())
    print(text)
    raise typer.Exit(0 if is_well else 1)


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="A read-only query.")],
    home: Home = HERE,
    output: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
) -> None:
    """Query the warehouse."""
    from warehouse.query import print_query

    print_query(home, query, output)


@app.command()
def report(home: Home = HERE, run_id: RunOption = None) -> None:
    """Write the morning report again."""
    from tasks.report import write_report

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
    from flows.progress import progress
    from warehouse.export import export

    with progress("export"):
        files = export(home, folder, file_format, run_id, table or [])
    print(f"Wrote {count(len(files), 'file')} in {folder}")


@app.command()
def diff(run_a: int, run_b: int, home: Home = HERE) -> None:
    """Say which tables changed between two runs, by how much, and why."""
    from flows.versions import describe_diff

    print(describe_diff(home, run_a, run_b))


@app.command()
def prune(
    home: Home = HERE,
    keep: Annotated[int | None, typer.Option(min=1, help="Latest runs to keep. Overrides the settings.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Drop old versions for good. Current rows and versions.pinned_runs stay."""
    from flows.progress import progress
    from flows.versions import describe_prune

    with progress("prune"):
        outcome = describe_prune(home, keep, dry_run)
    print(outcome)


def main() -> None:
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
