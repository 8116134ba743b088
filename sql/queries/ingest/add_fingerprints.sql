insert into cache.fingerprints
select $universe, unnest($symbols::varchar[]), unnest($fingerprints::bigint[])
