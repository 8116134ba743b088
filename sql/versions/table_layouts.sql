-- Each table of the current database, with its columns and their types.
select
    format('"{}"."{}"', replace(schema_name, '"', '""'), replace(table_name, '"', '""')) as name,
    string_agg(column_name || ' ' || data_type, ', ' order by column_index) as columns
from duckdb_columns()
semi join duckdb_tables() using (table_oid)
where database_name = current_database()
group by name
