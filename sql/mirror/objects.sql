-- Everything in a schema: tables, views, functions, types and the rest. Indexes belong to their tables.
select object.type, coalesce(relation.relname::text, object.identity)
from pg_depend as dependency
join pg_namespace as namespace on dependency.refclassid = 'pg_namespace'::regclass and dependency.refobjid = namespace.oid
cross join pg_identify_object(dependency.classid, dependency.objid, 0) as object
left join pg_class as relation on dependency.classid = 'pg_class'::regclass and dependency.objid = relation.oid
where namespace.nspname = $1 and dependency.deptype = 'n'
order by object.identity
