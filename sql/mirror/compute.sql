-- Under the view's own name, so that the queries of the views that read it find these rows.
create temp table {name} as from (
{query}
) as computed ({columns})
