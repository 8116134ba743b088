-- A sum, so that the order of the rows does not matter.
select {part}, sum(md5_number_lower(to_json(computed)))::varchar from computed group by all
