-- The join adds no row. It makes an unknown run an error even where the tables are empty.
-- The argument of range is evaluated before the query is planned, so no filter can optimise that check away.
create or replace macro {name}_at(at_run) as table
select shown.* from (
{select}
) as shown
full join (select 1 from range(require_release('{release_id}')::integer) where kept_run(at_run) < 0) on false
