-- Views and macros hold no data. One whose declaration has gone must go too, and none may hinder a migration.
select format('drop view "{}"', view_name) from duckdb_views() where not internal
union all
select format('drop {} "{}"', if(function_type = 'macro', 'macro', 'macro table'), function_name)
from duckdb_functions()
where not internal
