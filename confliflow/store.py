"""The only cache: each stage's output, under a key made of all that went into it."""

import dataclasses
import json
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from confliflow.files import digest, read_versioned, short_hash, write_json
from confliflow.tally import Tally

FORMAT = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Artifact:
    """A finished output. `artifact / name` is one of its files."""

    folder: Path
    tally: Tally
    seconds: float
    cached: bool

    def __truediv__(self, name: str) -> Path:
        return self.folder / name


@dataclass(frozen=True)
class Store:
    root: Path
    # Files in here are never changed, so their names stand for their content.
    immutable: Path

    def get(
        self, stage: str, version: int, arguments: Mapping[str, Any], build: Callable[[Path], Tally]
    ) -> Artifact:
        """The artifact for these arguments. `build` fills a folder with it if it is new."""
        recipe = {"stage": stage, "version": version, "arguments": self._describe(arguments)}
        folder = self.root / stage / short_hash(json.dumps(recipe, sort_keys=True))
        cached = _is_whole(folder)
        if not cached:
            _build(folder, recipe, build)
        manifest = read_versioned(folder / MANIFEST, FORMAT)
        return Artifact(folder, Tally(**manifest["tally"]), manifest["seconds"], cached)

    def _describe(self, value: Any) -> Any:
        """A value as JSON, with each path replaced by its name and the digest of its content."""
        if isinstance(value, Path):
            if value.is_relative_to(self.immutable):
                return {str(value.relative_to(self.immutable)): value.stat().st_size}
            if not value.is_relative_to(self.root):
                return {value.name: digest(value)}
            # Stages depend on single files, so that rejects and counts never cause a rebuild.
            return {
                value.name: read_versioned(value.parent / MANIFEST, FORMAT)["files"][value.name]
            }
        if dataclasses.is_dataclass(value):
            return self._describe(vars(value))
        if isinstance(value, Mapping):
            return {str(name): self._describe(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._describe(item) for item in value]
        return value if isinstance(value, int | float | None) else str(value)


def _is_whole(folder: Path) -> bool:
    return (folder / MANIFEST).exists() and all(
        (folder / name).exists() for name in read_versioned(folder / MANIFEST, FORMAT)["files"]
    )


def _build(folder: Path, recipe: dict[str, Any], build: Callable[[Path], Tally]) -> None:
    # The name is fixed so that training finds the checkpoint of a run that was killed.
    building = folder.with_suffix(".building")
    building.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    tally = build(building)
    outputs = [p for p in sorted(building.iterdir()) if p.name[0] != "." and p.name != MANIFEST]
    manifest = {
        "format": FORMAT,
        **recipe,
        "files": {path.name: digest(path) for path in outputs},
        "tally": dataclasses.asdict(tally),
        "seconds": round(time.monotonic() - started, 2),
    }
    write_json(building / MANIFEST, manifest)
    shutil.rmtree(folder, ignore_errors=True)
    building.rename(folder)
