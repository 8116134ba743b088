-- The columns of a schema's tables and views, each with its place in the primary key.
select
    relation.relname::text,
    coalesce(obj_description(relation.oid, 'pg_class'), ''),
    attribute.attname::text,
    format_type(attribute.atttypid, attribute.atttypmod),
    coalesce(col_description(relation.oid, attribute.attnum), ''),
    array_position(primary_key.conkey, attribute.attnum)
from pg_class as relation
join pg_namespace as namespace on namespace.oid = relation.relnamespace
join pg_attribute as attribute on attribute.attrelid = relation.oid and attribute.attnum > 0 and not attribute.attisdropped
left join pg_constraint as primary_key on primary_key.conrelid = relation.oid and primary_key.contype = 'p'
where namespace.nspname = $1 and relation.relkind in ('r', 'v')
order by relation.relname, attribute.attnum
