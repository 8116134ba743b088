-- Earlier runs did not record these, so the first run in this format recomputes every analysis.
alter table if exists run_steps add column settings varchar;
alter table if exists run_steps add column code_digest varchar;

alter table if exists run_universes add column checked_through date;
alter table if exists run_universes add column n_closes_behind integer;

alter table if exists history.symbols add column industry varchar;
alter table if exists history.symbols add column currency varchar;
alter table if exists history.symbols add column time_zone varchar;
alter table if exists history.universes add column currency varchar;
alter table if exists history.prices add column fx_rate double;
alter table if exists history.overrides add column final_return double;

-- Earlier runs correlated daily returns.
alter table if exists history.factor_studies add column return_days integer default 1;
alter table if exists history.coherence add column return_days integer default 1
