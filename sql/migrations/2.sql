-- Earlier runs did not record these, so the first run in this format recomputes every analysis.
alter table if exists run_steps add column settings varchar;
alter table if exists run_steps add column code_digest varchar;

alter table if exists run_universes add column checked_through date;
alter table if exists run_universes add column n_closes_behind integer;

alter table if exists history.symbols add column industry varchar
