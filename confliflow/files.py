"""Finding input files, and writing outputs that are either whole or absent."""

import gzip
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from confliflow.errors import ConfliflowError

Place = str | os.PathLike[str]
Places = Place | Iterable[Place]

# Marks a folder as an output of ours, which a later run may replace.
FOLDER_LABEL = "confliflow.json"


def kind_of(path: Path) -> str:
    """The extension that picks a file's format, looking through `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def find_files(places: Places, kinds: Collection[str]) -> list[Path]:
    """The named files, with each folder replaced by its files of the given kinds."""
    if hasattr(places, "columns"):  # a DataFrame would pass for a list of its column names
        raise ConfliflowError("Stages read files. Save the table first, as Parquet or CSV.")
    found: list[Path] = []
    for place in map(Path, [places] if isinstance(places, str | os.PathLike) else places):
        if not place.exists():
            raise ConfliflowError(f"{place}: no such file or folder.")
        inside = [place] if place.is_file() else visible_files(place)
        usable = [path for path in inside if kind_of(path) in kinds]
        if not usable:
            raise ConfliflowError(f"{place}: expected files ending in {', '.join(kinds)}.")
        found += usable
    return found


def visible_files(folder: Path) -> list[Path]:
    """Leaves out hidden files, unfinished outputs and Excel's lock files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    )


def origin_of(path: Path, root: Path | None) -> str:
    """How rows name their file: as the user gave it, or as seen from a project's folder."""
    return str(path) if root is None else os.path.relpath(path, root)


def open_bytes(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def short_hash(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()


def digest(path: Path) -> str:
    """A fingerprint of the content of a file, or of a folder's files and their names."""
    if path.is_dir():
        return short_hash(*(f"{f.relative_to(path)}:{digest(f)}" for f in visible_files(path)))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def beside(out: Path, purpose: str) -> Path:
    """A hidden sibling of an output, on the same disk so that a rename can move it."""
    out = out.absolute()
    return out.with_name(f".{out.name}.{purpose}")


@contextmanager
def scratch_folder(out: Path, purpose: str) -> Iterator[Path]:
    folder = beside(out, purpose)
    shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic_file(out: Path) -> Iterator[Path]:
    """Yield a path to write to, and move it to `out` if the block succeeds."""
    with scratch_folder(out, "partial") as folder:
        yield folder / out.name
        flush(folder / out.name)
        (folder / out.name).replace(out)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def locked(folder: Path, wait: float = 1.0) -> Iterator[None]:
    """One writer at a time. The system frees the lock when its holder dies.

    The default `wait` outlasts a look by `is_locked`. A negative one has no end.
    """
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(wait)
    except Timeout:
        raise ConfliflowError(f"Another run is using {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    if not (folder / ".lock").exists():
        return False
    try:
        with locked(folder, wait=0):
            return False
    except ConfliflowError:
        return True


def write_json(out: Path, content: Any) -> None:
    with atomic_file(out) as path:
        path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a stored JSON file, refusing a format that this release does not know."""
    content: dict[str, Any] = json.loads(path.read_text("utf-8"))
    if content["format"] > newest:
        raise ConfliflowError(f"{path} was written by a newer confliflow. Upgrade to open it.")
    return content


def check_replaceable(out: Path) -> None:
    """Refuse an output folder that holds anything which confliflow did not put there."""
    if not out.exists():
        return
    label = out / FOLDER_LABEL
    ours = {FOLDER_LABEL, *json.loads(label.read_text("utf-8"))["files"]} if label.exists() else ()
    if out.is_file() or out.samefile(".") or any(p.name not in ours for p in out.iterdir()):
        raise ConfliflowError(f"{out} is in use for other files. Name a new folder.")


@contextmanager
def atomic_folder(out: Path, label: dict[str, Any]) -> Iterator[Path]:
    """Yield a folder to fill, and move it to `out`, with its label, if the block succeeds."""
    with scratch_folder(out, "partial") as scratch:
        folder = scratch / "new"
        folder.mkdir()
        yield folder
        for path in visible_files(folder):
            flush(path)
        names = sorted(path.name for path in folder.iterdir())
        write_json(folder / FOLDER_LABEL, {**label, "files": names})
        check_replaceable(out)
        if out.exists():
            out.rename(scratch / "old")
        folder.rename(out)
