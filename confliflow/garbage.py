"""Giving disk space back. Only the store and refused models are ever touched."""

import shutil
from pathlib import Path
from uuid import uuid4

from confliflow.project import Project


def collect_garbage(project: Project, dry_run: bool = False) -> int:
    """Remove what no flow still uses, and return its bytes. The caller holds the project's lock."""
    models = (path for registry in project.registries().values() for path in registry.garbage())
    freed = 0
    for path in [*project.store.garbage(), *models]:
        freed += _size(path)
        if dry_run:
            continue
        if path.is_dir():
            # Renamed first, so that half of a model is never found under its name.
            shutil.rmtree(path.rename(path.with_name(f".{uuid4().hex}.trash")))
        else:
            path.unlink()
    return freed


def _size(path: Path) -> int:
    return sum(each.lstat().st_size for each in (path, *path.rglob("*")) if each.is_file())
