-- Earlier runs took volume times close for the money traded. The first run corrects the bars for which that is wrong.
alter table if exists history.prices add column traded_value double;
alter table if exists history.prices alter traded_value type double using volume * close;

-- Earlier runs did not record the terms of options. Every spelling of an option starts with its underlying's ticker,
-- in some after a prefix.
alter table if exists history.book_positions add column written_on varchar;
alter table if exists history.book_positions alter written_on type varchar using case
    when kind = 'future' then symbol
    when kind = 'option' then coalesce(
        underlying,
        nullif(regexp_extract(upper(symbol), '^(?:O:|[-.+ ]*)(\S+?)(?:\s|\d{6}[CP]\d)', 1), ''),
        regexp_extract(upper(symbol), '^[-.+ ]*([A-Z][A-Z./-]*|\S+)', 1)
    )
end;
alter table if exists history.book_positions add column is_call boolean;
alter table if exists history.book_positions add column expiry date;
alter table if exists history.book_positions add column exercise_value double;
alter table if exists history.book_positions add column delta double;
alter table if exists history.book_positions add column is_delta_estimated boolean;

-- Earlier runs did not record what a book's return leaves out. The first run in this format works it out for every day.
alter table if exists history.book_returns add column left_out_weight double;
alter table if exists history.book_returns add column n_left_out integer;
alter table if exists history.book_returns add column largest_left_out varchar;

-- Earlier runs did not record what the forecasts beside the orders leave out. The first run works that out too.
alter table if exists history.order_summaries add column risk_leaves_out varchar;

-- Earlier runs did not measure a spread against the market, and traded it in the direction of the whole record's mean
-- IC. Their figures stay as they were, so their caveats say what can be told from those.
alter table if exists history.signal_ic add column market_return double;
alter table if exists history.signal_summary add column caveat varchar;
alter table if exists history.signal_summary alter caveat type varchar using case
    when mean_ic < 0 then 'was traded in reverse, with hindsight'
    when verdict = 'positive' and net_spread < 0 then 'loses money after costs'
end;
alter table if exists history.signal_summary add column n_idle_days integer;
alter table if exists history.signal_summary add column beta double;
alter table if exists history.signal_summary add column alpha double;
alter table if exists history.signal_summary add column alpha_p_value double;
alter table if exists history.signal_years add column n_idle_days integer;
alter table if exists history.signal_years add column beta double;
alter table if exists history.signal_years add column alpha double;

-- Earlier runs counted one trial for each digest of a formula.
alter table if exists history.signal_trials add column formula_digest varchar;
alter table if exists history.signal_trials alter formula_digest type varchar using digest;
alter table if exists history.signal_definitions add column trial varchar;
alter table if exists history.signal_definitions alter trial type varchar using case when error is null then digest end;

-- Earlier runs did not record what QLIKE and the active bias are made of. The first run works it out for every day.
alter table if exists history.risk_outcomes add column forecast_variance double;
alter table if exists history.risk_outcomes add column active_z_score double;

-- Earlier runs left the timing multiples out of the volatility and the tracking error. A null here marks their rows.
alter table if exists history.risk_forecasts add column active_timing_multiple double;

-- Earlier runs did not correct the forecasts of optimised strategies.
alter table if exists history.risk_forecasts add column calibration_multiple double default 1;
alter table if exists history.risk_forecasts add column active_calibration_multiple double default 1;

-- In earlier runs, every variable of a study shaped its factors, and no symbols were stated to be one company.
alter table if exists history.factor_studies add column n_regressed integer default 0;
alter table if exists history.sector_history add column company varchar;
alter table if exists history.sector_history add column isin varchar
