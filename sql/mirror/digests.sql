-- A sum, so that the order of the rows does not matter. If a new DuckDB hashes otherwise, the rows are sent once more.
select {part}, sum(hash(computed))::varchar from {name} as computed group by all
