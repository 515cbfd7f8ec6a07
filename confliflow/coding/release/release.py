"""The release stage."""

import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa

from confliflow.coding.columns import one_table
from confliflow.coding.release import documents
from confliflow.coding.release.changes import changes, summary
from confliflow.coding.release.copies import read_typed, write_copies
from confliflow.coding.schemas import ARTICLE_TEXT, COVERAGE, EVENTS, PANEL
from confliflow.errors import ConfliflowError
from confliflow.event_settings import ReleaseSettings
from confliflow.files import (
    FOLDER_LABEL,
    Place,
    atomic_folder,
    digest,
    read_versioned,
    visible_files,
)
from confliflow.tables import table_writer
from confliflow.tally import Tally

FORMAT = 1
CHECKSUMS = "SHA256SUMS"
COLUMNS = {"events": EVENTS, "panel": PANEL, "totals": PANEL, "coverage": COVERAGE}
NEEDS = {
    "events": ["event_id"],
    "panel": ["place", "label", "count"],
    "totals": ["place", "label", "count"],
    "coverage": ["news_outlet", "date", "status"],
}
# Where a project's output folder keeps the parts of a release.
USUAL_FILES = {
    **{name: (f"{name}.parquet", f"{name}.csv", f"{name}.jsonl") for name in COLUMNS},
    "model": ("model",),
    "scores": ("scores.json",),
}


def parts_in(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise ConfliflowError(
            f"{folder} is no folder. Name single files with --events and --panel."
        )
    folder = folder / "output" if (folder / "confliflow.toml").exists() else folder
    return {
        part: folder / name
        for part, names in USUAL_FILES.items()
        for name in reversed(names)
        if (folder / name).exists()
    }


def release(
    out: Place,
    settings: ReleaseSettings = ReleaseSettings(),
    *,
    events: Place | None = None,
    panel: Place | None = None,
    totals: Place | None = None,
    coverage: Place | None = None,
    model: Place | None = None,
    scores: Place | None = None,
    previous: Place | None = None,
) -> Tally:
    """Freeze the tables in a new folder. `previous` is the last release, to list the changes."""
    out, today = Path(out), date.today()
    if out.is_file() or (out.exists() and any(out.iterdir())):
        raise ConfliflowError(
            f"{out} exists, and a release is never overwritten. Name a new folder."
        )
    if not (events or panel):
        raise ConfliflowError("There is nothing to release. Give --events, --panel or both.")
    settings = replace(settings, version=settings.version or out.resolve().name)
    given = {"events": events, "panel": panel, "totals": totals, "coverage": coverage}
    tables = {
        name: read_typed(one_table(place), COLUMNS[name], NEEDS[name])
        for name, place in given.items()
        if place
    }
    if events and not settings.with_text:
        kept = [name for name in tables["events"].column_names if name not in ARTICLE_TEXT]
        tables["events"] = tables["events"].select(kept)
    last_version = _checked_version(Path(previous)) if previous else None
    absent = [name for name, place in (given | {"model card": model}).items() if not place]
    label = {"format": FORMAT, "kind": "release", "version": settings.version, "date": str(today)}
    with atomic_folder(out, label) as folder:
        for name, table in tables.items():
            write_copies(table, COLUMNS[name], folder / name)
        counts = _compare(Path(previous), tables, folder) if previous else {}
        pages = {
            "README.md": documents.cover(settings, today, tables, absent),
            "CODEBOOK.md": documents.codebook(tables, COLUMNS),
            "CHANGES.md": documents.change_log(last_version, counts),
            "CITATION.cff": documents.citation(settings, today),
        }
        if model:
            pages["MODEL_CARD.md"] = documents.model_card(Path(model), bool(scores))
        if scores:
            shutil.copyfile(scores, folder / "scores.json")
        for name, page in pages.items():
            (folder / name).write_text(page, "utf-8")
        sums = "".join(f"{digest(path)}  {path.name}\n" for path in visible_files(folder))
        (folder / CHECKSUMS).write_text(sums, "utf-8")
    rows = sum(map(len, tables.values()))
    figures = {"version": settings.version, "changes": counts, "absent": absent}
    return Tally(rows, rows, {}, figures)


def latest_release(beside: Path) -> Path | None:
    """The newest of the releases in the folder that is to hold a new one."""
    labels = beside.absolute().parent.glob(f"*/{FOLDER_LABEL}")
    dated = [
        (read_versioned(label, FORMAT)["date"], label.stat().st_mtime, label.parent)
        for label in labels
        if label.with_name(CHECKSUMS).exists()
    ]
    return max(dated)[2] if dated else None


def _checked_version(folder: Path) -> str:
    if not ((folder / CHECKSUMS).exists() and (folder / FOLDER_LABEL).exists()):
        raise ConfliflowError(f"{folder} is not a release.")
    version: str = read_versioned(folder / FOLDER_LABEL, FORMAT)["version"]
    sums = (folder / CHECKSUMS).read_text("utf-8").splitlines()
    for path in folder.glob("*.parquet"):
        if f"{digest(path)}  {path.name}" not in sums:
            raise ConfliflowError(f"{path} was changed after its release. Restore it.")
    return version


def _compare(
    previous: Path, tables: dict[str, pa.Table], folder: Path
) -> dict[str, dict[str, int]]:
    counts = {}
    with table_writer(folder / "changes.csv") as writer:
        for name in ("events", "panel"):
            path, nothing = previous / f"{name}.parquet", pa.table({})
            if name in tables or path.exists():
                before = read_typed(path, COLUMNS[name], NEEDS[name]) if path.exists() else nothing
                found = changes(name, before, tables.get(name, nothing), (*ARTICLE_TEXT, "reports"))
                writer.add(found)
                counts[name] = summary(found)
    return counts
