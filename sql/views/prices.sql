-- Adds the adjusted close to the stored bars. Deriving it keeps a dividend from rewriting their history.
create view prices (
    adj_close -- Close adjusted for splits and dividends: return_index times the symbol's scale, back in the currency of its prices.
) as
select prices.*, prices.return_index * price_scales.scale / coalesce(prices.fx_rate, 1)
from prices
left join price_scales using (universe, symbol);
