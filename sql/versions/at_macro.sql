-- The join adds no row. It makes an unknown run an error even where the tables are empty.
create macro {name}_at(at_run) as table
select shown.* from (
{select}
) as shown
full join (select 1 where kept_run(at_run) < 0) on false
