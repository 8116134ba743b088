"""Names that users choose, made safe for DuckDB and PostgreSQL."""


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
