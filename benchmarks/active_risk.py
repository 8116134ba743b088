"""Grade the forecast tracking error of optimised strategies on real markets.

    python -m benchmarks.active_risk DATA

DATA holds us/ and csi300/. The figures are read from a warehouse that the nightly flow builds with its defaults.
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from eigenmart.flows.launch import run_night
from eigenmart.warehouse.releases import current_release, open_release

SETTINGS = """
[universes.us]
prices = ['{data}/us/prices.parquet', '{data}/us/benchmarks.parquet']
members = '{data}/us/sp500_membership.csv'
benchmark = "SPY"

[universes.csi300]
prices = ['{data}/csi300/prices.parquet', '{data}/csi300/index.parquet']
members = '{data}/csi300/membership.csv'
benchmark = "SH000300"
start = 2015-01-01
end = 2018-12-31

[portfolios]
strategies = ["equal"]

[portfolios.custom]
momentum = {{ objective = "signal", signal = "momentum_252", target = "equal", max_tracking_error = 0.04 }}
momentum_tight = {{ objective = "signal", signal = "momentum_252", target = "equal", max_tracking_error = 0.02 }}
momentum_index = {{ objective = "signal", signal = "momentum_252", target = "benchmark", max_tracking_error = 0.04 }}
momentum_free = {{ objective = "signal", signal = "momentum_252", max_position = 0.03 }}
neutral = {{ objective = "signal", signal = "momentum_252", net = 0, max_gross = 2, max_volatility = 0.05 }}
tracker = {{ objective = "track", target = "benchmark" }}
fifty_names = {{ objective = "track", target = "equal", max_names = 50 }}
defensive = {{ objective = "min_variance", max_position = 0.03, max_tracking_error = 0.08 }}

[portfolios.custom.calm]
objective = "signal"
signal = "volatility_252"
alpha = -0.02
target = "benchmark"
max_tracking_error = 0.04

[portfolios.custom.reversal]
objective = "signal"
signal = "momentum_21"
alpha = -0.02
target = "equal"
max_tracking_error = 0.04
"""
GRADES = """
with days as (
    select
        *,
        case when universe = 'csi300' then 'CSI 300' when year(date) < 2018 then 'US to 2017' else 'US from 2018' end
            as period,
        lag(tracking_error) over earlier as forecast,
        lag(active_calibration_multiple) over earlier as multiple
    from risk_forecasts
    left join risk_outcomes using (universe, portfolio, date)
    where portfolio <> 'equal'
    window earlier as (partition by universe, portfolio order by date)
)
select
    period,
    portfolio,
    stddev(active_z_score) as active_bias,
    stddev(active_z_score * multiple) as without_calibration,
    stddev(active_z_score * forecast) as realised_tracking_error,
    stddev(z_score) as bias,
    avg(is_breach::int) as breach_rate
from days
group by all
order by period desc, portfolio
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--home", type=Path, help="keep the warehouse here, and reuse one that is there")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home = arguments.home or Path(scratch)
        if not current_release(home):
            home.mkdir(parents=True, exist_ok=True)
            (home / "eigenmart.toml").write_text(SETTINGS.format(data=arguments.data.resolve()), encoding="utf-8")
            run_night(home, None)
        with open_release(home) as connection, pl.Config(tbl_rows=-1, float_precision=3, tbl_width_chars=140):
            print(connection.sql(GRADES).pl())


if __name__ == "__main__":
    main()
