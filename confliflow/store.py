"""The only cache: each stage's output, under a key made of all that went into it."""

import dataclasses
import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from confliflow.files import beside, digest, read_versioned, short_hash, write_json
from confliflow.tally import Tally

FORMAT = 1
MANIFEST = "manifest.json"
USES = ".uses"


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
class Entry:
    """The place of one output. Any process that sees the store's disk can fill it."""

    folder: Path
    recipe: dict[str, Any]

    def find(self) -> Artifact | None:
        if not (self.folder / MANIFEST).exists():
            return None
        manifest = _manifest(self.folder)
        if not all((self.folder / name).exists() for name in manifest["files"]):
            return None
        return Artifact(self.folder, Tally(**manifest["tally"]), manifest["seconds"], cached=True)

    def fill(self, build: Callable[[Path], Tally]) -> Artifact:
        # The name is fixed so that training finds the checkpoint of a run that was killed.
        building = self.folder.with_suffix(".building")
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        # A worker that Dask has given up for dead may still be at it.
        with FileLock(beside(self.folder, "lock")):
            if found := self.find():
                return found
            building.mkdir(exist_ok=True)
            started = time.monotonic()
            tally = build(building)
            seconds = round(time.monotonic() - started, 2)
            outputs = (p for p in building.iterdir() if p.name[0] != "." and p.name != MANIFEST)
            manifest = {
                "format": FORMAT,
                **self.recipe,
                "files": {path.name: digest(path) for path in sorted(outputs)},
                "tally": dataclasses.asdict(tally),
                "seconds": seconds,
            }
            write_json(building / MANIFEST, manifest)
            shutil.rmtree(self.folder, ignore_errors=True)
            building.rename(self.folder)
        # Read back, so that a new artifact has the same JSON types as a cached one.
        return Artifact(self.folder, Tally(**_manifest(self.folder)["tally"]), seconds, False)


@dataclass(frozen=True)
class Store:
    """Each flow lists the entries that it uses. What no flow's list names is garbage."""

    root: Path
    pages: Path  # its files are never changed, so their names stand for their content
    models: Path  # its folders are named after their content

    def entry(self, stage: str, version: int, arguments: Mapping[str, Any], flow: str) -> Entry:
        recipe = {"stage": stage, "version": version, "arguments": self._describe(arguments)}
        key = f"{stage}/{short_hash(json.dumps(recipe, sort_keys=True))}"
        with self._uses(flow, "latest").open("a") as uses:
            print(key, file=uses)
        return Entry(self.root / key, recipe)

    def begin(self, flow: str) -> None:
        (self.root / USES).mkdir(parents=True, exist_ok=True)
        self._uses(flow, "latest").write_text("")

    def finish(self, flow: str) -> None:
        """Only a run that went all the way lets go of what the last such run used."""
        self._uses(flow, "latest").replace(self._uses(flow, "whole"))

    def garbage(self) -> Iterator[Path]:
        used = {key for uses in self.root.glob(f"{USES}/*") for key in uses.read_text().split()}
        for path in self.root.glob("[!.]*/*"):
            if f"{path.parent.name}/{path.stem}" not in used:
                yield path

    def _uses(self, flow: str, which: str) -> Path:
        return self.root / USES / f"{flow}.{which}"

    def _describe(self, value: Any) -> Any:
        """A value as JSON, with each path replaced by its name and the digest of its content."""
        if isinstance(value, Path):
            if value.is_relative_to(self.pages):
                return {str(value.relative_to(self.pages)): value.stat().st_size}
            if value.is_relative_to(self.models) and value.is_dir():
                return str(value.relative_to(self.models))
            return {value.name: self.digest(value)}
        if dataclasses.is_dataclass(value):
            return self._describe(vars(value))
        if isinstance(value, Mapping):
            return {str(name): self._describe(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._describe(item) for item in value]
        return value if isinstance(value, int | float | None) else str(value)

    def digest(self, path: Path) -> str:
        # Stages depend on single files, so that rejects and counts never cause a rebuild.
        is_stored = path.is_relative_to(self.root)
        return _manifest(path.parent)["files"][path.name] if is_stored else digest(path)

    def fingerprint(self, value: Any) -> str:
        return short_hash(json.dumps(self._describe(value), sort_keys=True))


def _manifest(folder: Path) -> dict[str, Any]:
    return _parsed(folder / MANIFEST, (folder / MANIFEST).stat().st_mtime_ns)


@lru_cache(maxsize=4)  # one manifest may list thousands of shards, each the input of a task
def _parsed(path: Path, changed: int) -> dict[str, Any]:
    return read_versioned(path, FORMAT)
