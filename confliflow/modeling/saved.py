"""What every trained model shares: its folder, its name, and the memory of its training rows."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from torch import nn

from confliflow.errors import ConfliflowError
from confliflow.files import FOLDER_LABEL, Place, atomic_folder, digest, read_versioned, short_hash
from confliflow.tables import in_batches, texts_of
from confliflow.words import fold

FORMAT = 1
HEADS_FILE = "heads.safetensors"
SEEN_FILE = "seen.json"


def read_label(place: Place) -> dict[str, Any]:
    folder = Path(place)
    if not (folder / HEADS_FILE).exists():
        raise ConfliflowError(f"{folder} is not a trained model. `confliflow train` makes one.")
    return read_versioned(folder / FOLDER_LABEL, FORMAT)


def kind_of_model(place: Place) -> str | None:
    """`coder` or `tagger`; None for a bare encoder."""
    return read_label(place)["kind"] if (Path(place) / HEADS_FILE).exists() else None


def read_seen(place: Place) -> frozenset[str]:
    return frozenset(json.loads((Path(place) / SEEN_FILE).read_text()))


def text_key(text: str) -> str:
    return short_hash("".join(fold(text).split()))


class Trained(nn.Module):
    kind: str
    provenance_columns = ("model_id", "trained_on")
    model_id: str | None = None
    seen: frozenset[str] = frozenset()  # the keys of the texts that trained or tuned it

    def columns(self, rows: pa.Table) -> dict[str, pa.Array]:
        raise NotImplementedError

    @classmethod
    def restore(cls, folder: Path, label: dict[str, Any], int8: bool) -> Self:
        raise NotImplementedError

    @classmethod
    def load(cls, place: Place, int8: bool = True) -> Self:
        label = read_label(place)
        if label["kind"] != cls.kind:
            raise ConfliflowError(f"{place} is a {label['kind']}, not a {cls.kind}.")
        with ThreadPoolExecutor(1) as thread:  # hashing the weights takes as long as loading them
            name = thread.submit(digest, Path(place))
            model = cls.restore(Path(place), label, int8)
        model.model_id = name.result()
        model.seen = read_seen(place)
        return model.eval()

    def code(self, texts: Sequence[str]) -> list[dict[str, Any]]:
        """A row for each text, with the columns that `predict` adds."""
        if isinstance(texts, str):
            raise ConfliflowError("code() takes a list of texts, not one text.")
        # Missing cells of a data frame are None or NaN.
        given = [text if isinstance(text, str) else "" for text in texts]
        rows: list[dict[str, Any]] = []
        for batch in in_batches(given, 512):
            rows += self.annotate(pa.table({"text": pa.array(batch, pa.string())})).to_pylist()
        return rows

    def annotate(self, rows: pa.Table) -> pa.Table:
        """The columns to add to rows of `text`, which say too what model made them."""
        name, is_seen = self.provenance_columns
        provenance = {
            name: pa.array([self.model_id] * len(rows), pa.string()),
            is_seen: pa.array([text_key(text) in self.seen for text in texts_of(rows)], pa.bool_()),
        }
        return pa.table(self.columns(rows) | provenance)

    @contextmanager
    def saving(self, out: Path, label: dict[str, Any]) -> Iterator[Path]:
        label = {"format": FORMAT, "kind": self.kind, **label}
        with atomic_folder(out, label) as folder:
            yield folder
            (folder / SEEN_FILE).write_text(json.dumps(sorted(self.seen)))
