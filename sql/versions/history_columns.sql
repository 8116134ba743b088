select table_name, list(column_name) from duckdb_columns() where schema_name = 'history' group by table_name
