-- The logs and the versioned tables of the attached release. Its caches matter only to a run.
select schema_name || '.' || table_name
from duckdb_tables()
where database_name = 'released' and schema_name in ('main', 'history')
