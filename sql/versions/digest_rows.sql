select '{table}', sum(hash(*columns(*))) from {table}
