-- The books' files, as the last published run's settings name them. In format 1, `holdings` is the file itself.
with last_run as (select settings from runs where is_kept and settings is not null order by run_id desc limit 1)
select unnest(json_extract_string(settings, '$.universes.*.holdings.*.file')) from last_run
union
select holdings ->> '$'
from (select unnest(json_extract(settings, '$.universes.*.holdings')) as holdings from last_run)
where json_type(holdings) = 'VARCHAR'
