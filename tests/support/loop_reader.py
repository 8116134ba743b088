"""Queries the toy warehouse in a loop, as a BI tool would, and prints each run that it comes to see."""

import sys

import duckdb

# Run n holds n days of values that all equal n, so a mixture of two runs shows.
QUERIES = [
    "select max(run_id) from runs",
    "select avg(scaled) from readings",
    "select count(*) from totals",
    "select avg(total) / 2 from totals",
]

if __name__ == "__main__":
    file, last_run, seen = sys.argv[1], int(sys.argv[2]), 0
    print(duckdb.__version__, flush=True)
    while seen < last_run:
        with duckdb.connect(file, read_only=True) as connection:
            (run,) = {connection.execute(query).fetchall()[0][0] for query in QUERIES}
        if run != seen:
            print(seen := run, flush=True)
