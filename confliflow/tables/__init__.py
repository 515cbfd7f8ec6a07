"""Tables on disk, read and written in batches. The extension picks the format."""

from confliflow.tables.batches import in_batches
from confliflow.tables.columns import column, find_column, texts_of, with_columns
from confliflow.tables.read import TABLE_KINDS, read_batches, read_table, read_tables
from confliflow.tables.write import Spool, check_new, check_output, table_writer, write_table

__all__ = [
    "TABLE_KINDS",
    "Spool",
    "check_new",
    "check_output",
    "column",
    "find_column",
    "in_batches",
    "read_batches",
    "read_table",
    "read_tables",
    "table_writer",
    "texts_of",
    "with_columns",
    "write_table",
]
