select universe, symbol, kind, reason from symbol_problems order by kind, symbol
