-- Adding a row and retiring it each add one term to the sum, so a run can extend the digest of the release before it.
select '{table}', sum(hash(*columns(* exclude retired_run))) from {table} where added_run > {after_run}
union all
select '{table}', sum(hash(*columns(*))) from {table} where retired_run > {after_run}
