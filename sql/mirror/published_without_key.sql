select relation.relname::text
from pg_class as relation
join pg_namespace as namespace on namespace.oid = relation.relnamespace
where namespace.nspname = $1
    and relation.relreplident = 'd'
    and not exists (select from pg_index where indrelid = relation.oid and indisprimary)
    and exists (select from pg_publication_tables where schemaname = $1 and tablename = relation.relname)
