"""Finding, adding and reconciling columns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

# What users' files call the columns that confliflow reads.
ALIASES = {
    "text": ("texto", "article", "body", "content", "contenido"),
    "url": ("link", "enlace"),
    "title": ("titulo", "título", "headline"),
    "date": ("fecha", "published", "time"),
    "news_outlet": ("outlet", "medio"),
    "language": ("idioma", "lang"),
    "aliases": ("alias",),
    "country": ("pais", "país"),
}


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """The column that stands for `wanted`: itself, itself in another case, or an alias."""
    present = list(names)
    if wanted in present:
        return wanted
    folded = {_plain(name): name for name in reversed(present)}
    spellings = (_plain(wanted), *ALIASES.get(wanted, ()))
    return next((folded[spelling] for spelling in spellings if spelling in folded), None)


def _plain(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def column(table: pa.Table, name: str) -> list[Any]:
    """A column's values, all None if the table lacks it."""
    return table[name].to_pylist() if name in table.column_names else [None] * len(table)


def texts_of(table: pa.Table, name: str = "text") -> list[str]:
    return [as_text(value) or "" for value in column(table, name)]


def with_columns(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """Replace the columns that exist, and append the others."""
    return pa.table({name: table[name] for name in table.column_names} | dict(columns))


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_array(values: Sequence[Any]) -> pa.Array:
    """Values of mixed types become text, so that none is lost."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([as_text(value) for value in values], pa.string())


def common_schema(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column of every schema. A column whose types cannot be reconciled is text."""
    types: dict[str, list[pa.Schema]] = {}
    for schema in schemas:
        for field in schema:
            types.setdefault(field.name, []).append(pa.schema([(field.name, field.type)]))
    fields = []
    for name, seen in types.items():
        try:
            fields.append(pa.unify_schemas(seen, promote_options="permissive").field(0))
        except pa.ArrowException:
            fields.append(pa.field(name, pa.string()))
    return pa.schema(fields)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def conformed(field: pa.Field) -> Any:
        if field.name not in table.column_names:
            return pa.nulls(len(table), field.type)
        if field.type == pa.string() and table[field.name].type != pa.string():
            return pa.array(map(as_text, column(table, field.name)), pa.string())
        return table[field.name].cast(field.type)

    return pa.table([conformed(field) for field in schema], schema=schema)


def concat(tables: Sequence[pa.Table]) -> pa.Table:
    schema = common_schema(table.schema for table in tables)
    return pa.concat_tables(conform(table, schema) for table in tables)
