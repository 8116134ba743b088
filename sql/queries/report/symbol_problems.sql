select symbol, kind, reason from symbol_problems where universe = $universe order by kind, symbol
