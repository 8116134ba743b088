select old_symbol, symbol from renames where universe = $universe order by renamed_on
