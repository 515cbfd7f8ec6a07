"""The models of one task, and an append-only log of which one codes the corpus.

models/<task>/log.json     every verdict, promotion and rollback, oldest first
models/<task>/<id>/model/  a model, under the digest of its files; beside it, what it came from
"""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import (
    atomic_file,
    digest,
    flush,
    read_versioned,
    scratch_folder,
    visible_files,
    write_json,
)

FORMAT = 1
MODEL = "model"
RECORD = "record.json"

Action = Literal["promoted", "refused", "promoted by hand", "rolled back"]


def now() -> str:
    return datetime.now(UTC).isoformat()


@dataclass(frozen=True)
class Event:
    action: Action
    model: str
    reason: str
    figures: dict[str, Any] = field(default_factory=dict)  # the gate's, if it ran its test
    time: str = field(default_factory=now)


@dataclass(frozen=True)
class Model:
    """`model / name` is one of the files that are kept with it."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def record(self) -> dict[str, Any]:
        return read_versioned(self.folder / RECORD, FORMAT)

    def __truediv__(self, name: str) -> Path:
        return self.folder / name


@dataclass(frozen=True)
class Registry:
    """Writers must hold the project's lock."""

    root: Path

    def events(self) -> list[Event]:
        path = self.root / "log.json"
        return [Event(**e) for e in read_versioned(path, FORMAT)["events"]] if path.exists() else []

    def append(self, event: Event) -> Event:
        # Written aside and renamed, since a full disk would leave half of an appended line.
        events = [asdict(each) for each in (*self.events(), event)]
        write_json(self.root / "log.json", {"format": FORMAT, "events": events})
        return event

    def champions(self) -> list[str]:
        """The line of succession. The last one reigns, and a rollback takes it off the line."""
        line: list[str] = []
        for event in self.events():
            if event.action == "rolled back":
                line.pop()
            elif event.action != "refused":
                line.append(event.model)
        return line

    def champion(self) -> Model | None:
        return Model(self.root / line[-1]) if (line := self.champions()) else None

    def last_verdict(self) -> Event | None:
        return next((e for e in self.events()[::-1] if e.action in ("promoted", "refused")), None)

    def last_trained(self) -> Model | None:
        return Model(self.root / verdict.model) if (verdict := self.last_verdict()) else None

    def tests_this_year(self) -> int:
        since = datetime.now(UTC) - timedelta(days=365)
        return sum(
            bool(e.figures) and datetime.fromisoformat(e.time) > since for e in self.events()
        )

    def add(self, files: Mapping[str, Path], record: Mapping[str, Any]) -> Model:
        """Copy in `files[MODEL]` and what belongs with it, so that the store stays only a cache."""
        model = Model(self.root / digest(files[MODEL]))
        for name, source in files.items():
            if source.is_file():
                with atomic_file(model / name) as path:
                    shutil.copyfile(source, path)
            elif not (model / name).exists():
                with scratch_folder(model / name, "partial") as scratch:
                    for path in visible_files(shutil.copytree(source, scratch / name)):
                        flush(path)
                    (scratch / name).rename(model / name)
        write_json(model / RECORD, {"format": FORMAT, **record})
        return model

    def promote(self, wanted: str | None = None) -> Event:
        """Overrule the gate. `wanted` is the start of an id; without it, the model last trained."""
        known = list(dict.fromkeys(event.model for event in self.events()[::-1]))
        last = self.last_trained()
        if last is None:
            raise ConfliflowError("There is no model to promote. `confliflow run` trains one.")
        matches = [name for name in known if name.startswith(wanted or last.id)]
        if len(matches) != 1:
            raise ConfliflowError(f"{wanted!r} names no one model. {suggest(wanted or '', known)}")
        if matches == self.champions()[-1:]:
            raise ConfliflowError(f"{matches[0]} is the champion already.")
        if not (self.root / matches[0] / MODEL).exists():
            raise ConfliflowError(f"{matches[0]} was refused, and gc has since removed it.")
        return self.append(Event("promoted by hand", matches[0], "the gate was overruled"))

    def rollback(self) -> Event:
        line = self.champions()
        if len(line) < 2:
            raise ConfliflowError("There is no earlier champion to roll back to.")
        return self.append(Event("rolled back", line[-2], f"in place of {line[-1]}"))

    def garbage(self) -> Iterator[Path]:
        """Refused models that never reigned. The last one stays, in case it is promoted by hand."""
        events, last = self.events(), self.last_trained()
        kept = {event.model for event in events if event.action != "refused"}
        for name in {event.model for event in events} - kept:
            if (folder := self.root / name).exists() and Model(folder) != last:
                yield folder
        yield from self.root.glob(".*")  # left by a writer that was killed
