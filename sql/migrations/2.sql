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

-- A universe had one book, and one in values or shares was measured against its gross value.
alter table if exists history.holdings add column portfolio varchar default 'holdings';
alter table if exists history.risk_forecasts add column account_value double;
alter table if exists history.risk_forecasts add column is_of_gross boolean;
alter table if exists history.risk_forecasts alter is_of_gross type boolean using gross_value is not null;
alter table if exists history.risk_forecasts add column value_at_risk_amount double;
alter table if exists history.risk_forecasts add column tracking_error double;
alter table if exists history.risk_forecasts add column timing_multiple double default 1;

-- Earlier runs correlated daily returns.
alter table if exists history.factor_studies add column return_days integer default 1;
alter table if exists history.coherence add column return_days integer default 1;

-- Earlier runs had only the market, components and low beta, and named them so.
alter table if exists history.risk_factors add column kind varchar;
alter table if exists history.risk_factors alter kind type varchar using regexp_replace(name, ' \d+$', '')
