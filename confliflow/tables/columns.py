"""Finding, adding and reconciling columns."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from confliflow.errors import ConfliflowError, suggest
from confliflow.words import spelling_key

# What users' files call the columns that confliflow reads, without their accents.
ALIASES = {
    "text": ("texto", "article", "body", "content", "contenido", "cuerpo", "conteudo"),
    "url": ("link", "enlace"),
    "title": ("titulo", "headline", "titular", "manchete"),
    "date": ("fecha", "published", "time"),
    "news_outlet": ("outlet", "medio"),
    "language": ("idioma", "lang"),
    "section": ("seccion", "secao"),
    "country": ("pais",),
    "component": ("componente",),
    "label": ("etiqueta",),
    "aliases": ("alias",),
    "group": ("grupo",),
}
LONGEST_NAME = 80
QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?""")


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """The column that stands for `wanted`: itself, itself in another case, or an alias."""
    present = list(names)
    if wanted in present:
        return wanted
    folded = {_plain(name): name for name in reversed(present) if len(name) <= LONGEST_NAME}
    spellings = (_plain(wanted), *ALIASES.get(wanted, ()))
    return next((folded[spelling] for spelling in spellings if spelling in folded), None)


@lru_cache(20_000)
def _plain(name: str) -> str:
    return "_".join(spelling_key(name).replace("-", " ").split())


def with_names(table: pa.Table, needs: Sequence[str], path: Path) -> pa.Table:
    """The table with the columns in `needs` under exactly those names."""
    for wanted in needs:
        found = find_column(wanted, table.column_names)
        if found is None:
            hint = suggest(wanted, table.column_names) if table.num_columns else "It is empty."
            if max(map(len, table.column_names), default=0) > LONGEST_NAME:
                hint = "If it has no header, name its columns by number: --text 1 --label 2 3."
            raise ConfliflowError(f"{path} has no column {wanted!r}. {hint}")
        table = table.rename_columns({found: wanted})
    return table


def column(table: pa.Table, name: str) -> list[Any]:
    """A column's values, all None if the table lacks it."""
    return table[name].to_pylist() if name in table.column_names else [None] * len(table)


def texts_of(table: pa.Table, name: str = "text") -> list[str]:
    """The column that stands for `name`, as text. Nulls are empty, and all are if it is missing."""
    found = find_column(name, table.column_names) or name
    return [as_text(value) or "" for value in column(table, found)]


def with_columns(table: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """Replace the columns that exist, and append the others."""
    return pa.table({name: table[name] for name in table.column_names} | dict(columns))


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def parse_list(cell: str) -> list[Any] | None:
    """A list as JSON, Python or NumPy writes it, or None if the text is not one."""
    readers: list[Callable[[str], Any]] = [
        json.loads,
        # NumPy leaves out the commas, and Python would then join the items into one.
        lambda text: ast.literal_eval(QUOTED.sub(_comma, text)),
    ]
    for read in readers:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parsed if isinstance(parsed := read(cell.strip()), list) else None
    return None


def _comma(item: re.Match[str]) -> str:
    return item[1] + "," * bool(item[2])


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
