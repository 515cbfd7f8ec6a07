"""The pages of a release: its cover, codebook, model card and citation."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from confliflow import __version__
from confliflow.coding.schemas import Columns
from confliflow.errors import ConfliflowError
from confliflow.event_settings import ReleaseSettings
from confliflow.files import FOLDER_LABEL
from confliflow.markdown import escaped, markdown_table
from confliflow.tables import column

LABEL_COLUMNS = ("who", "what", "where", "label")
TYPES = {"string": "text", "int64": "whole number", "double": "number"}


def cover(
    settings: ReleaseSettings, day: date, tables: Mapping[str, pa.Table], missing: Sequence[str]
) -> str:
    authors = "; ".join(settings.authors)
    text = (
        "Passages of the articles are included. They belong to their outlets."
        if settings.with_text
        else "The articles' text belongs to their outlets and is left out."
    )
    lines = [
        f"# {escaped(settings.title)}, version {escaped(settings.version)}",
        f"Cite as: {escaped(authors)}{' ' * bool(authors)}({day.year}). "
        f"{escaped(settings.title)}, version {escaped(settings.version)}. "
        f"Made with confliflow {__version__} on {day}.",
        markdown_table(
            ("Table", "Rows"), ((name, f"{len(rows):,}") for name, rows in tables.items())
        ),
        "Each table is here as CSV (UTF-8), Parquet and Stata 14. CODEBOOK.md explains them. "
        f"`sha256sum -c SHA256SUMS` checks the files. {text}",
        "A model coded these data. Raw counts hold its false alarms and lack its misses, so use "
        "`estimate`, `low` and `high` where they are given. A blank count is missing, not zero.",
        "Place names and coordinates are from GeoNames (geonames.org, CC BY 4.0).",
        *([f"Not part of this release: {', '.join(missing)}."] if missing else []),
    ]
    return "\n\n".join(lines) + "\n"


def codebook(tables: Mapping[str, pa.Table], columns: Mapping[str, Columns]) -> str:
    parts = [
        "# Codebook",
        "Lists are joined with `; ` in CSV and Stata. In CSV, text that starts with `=`, `+`, `-` "
        "or `@` has an apostrophe before it, so that a spreadsheet does not run it.",
    ]
    for name, table in tables.items():
        described = (
            (field.name, TYPES.get(str(field.type), "list"), columns[name][field.name][1])
            for field in table.schema
        )
        parts += [f"## {name}", markdown_table(("Column", "Type", "Meaning"), described)]
        uses = Counter(
            (each, label)
            for each in LABEL_COLUMNS
            for cell in column(table, each)
            for label in ([cell] if isinstance(cell, str) else cell or ())
        )
        if uses and name in ("events", "panel"):
            rows = ((*key, f"{count:,}") for key, count in sorted(uses.items()))
            parts.append(markdown_table(("Column", "Label", "Rows"), rows))
    return "\n\n".join(parts) + "\n"


def model_card(model: Path, has_scores: bool) -> str:
    """The model's own card, or else what its folder records."""
    record = _read_json(model / FOLDER_LABEL)
    if (model / "README.md").exists():
        parts = [(model / "README.md").read_text("utf-8").strip()]
    else:
        components = record.get("design", {}).get("components", ())
        training = record.get("training", {})
        facts = training.get("recipe", {}) | training
        parts = [
            "# Model card",
            markdown_table(
                ("Component", "Kind", "Labels"),
                ((c["name"], c["kind"], ", ".join(c["labels"])) for c in components),
            ),
            markdown_table(
                ("Training", "Value"),
                (
                    (k, _number(v))
                    for k, v in facts.items()
                    if not isinstance(v, dict | list | None)
                ),
            ),
        ]
    if has_scores:
        parts.append("The model's scores on held-out labels are in scores.json.")
    return "\n\n".join(parts) + "\n"


def citation(settings: ReleaseSettings, day: date) -> str:
    """Citation File Format. A JSON value is also a YAML value."""
    fields = {
        "cff-version": "1.2.0",
        "message": "Please cite these data as below.",
        "type": "dataset",
        "title": settings.title,
        "version": settings.version,
        "date-released": str(day),
        "authors": [{"name": name} for name in settings.authors or ("anonymous",)],
    }
    return "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields.items())


def change_log(last_version: str | None, counts: Mapping[str, Mapping[str, int]]) -> str:
    if last_version is None:
        return "# Changes\n\nNo earlier release was compared with this one.\n"
    rows = ((name, *(f"{rows:,}" for rows in each.values())) for name, each in counts.items())
    table = markdown_table(("Table", "Rows added", "Rows removed", "Rows changed"), rows)
    return f"# Changes since {escaped(last_version)}\n\n{table}\n\nchanges.csv lists each one.\n"


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text("utf-8"))
    except ValueError as error:
        raise ConfliflowError(f"{path} is not valid JSON ({error}).") from None


def _number(value: Any) -> Any:
    return f"{value:.4g}" if isinstance(value, float) else value
