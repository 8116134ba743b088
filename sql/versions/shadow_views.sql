-- Temporary views take precedence over the stored ones. A log's macro reads the log by name, so it cannot serve here.
select format('create temp view "{0}" as from "{0}_at"({1})', view_name, $run)
from duckdb_views()
where database_name = current_database() and schema_name = 'main' and not internal
union all
select format('create temp view "{0}" as from "{1}".main."{0}" where run_id <= {2}', table_name, database_name, $run)
from duckdb_columns()
semi join duckdb_tables() using (table_oid)
where database_name = current_database() and schema_name = 'main' and column_name = 'run_id'
