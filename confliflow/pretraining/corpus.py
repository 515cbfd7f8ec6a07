"""Preparing a corpus once, for every process and for every resumption of a run."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from transformers import AutoTokenizer

from confliflow.files import FOLDER_LABEL, Places, atomic_folder, digest, find_files, short_hash
from confliflow.modeling.hardware import team
from confliflow.modeling.windows import Windows
from confliflow.pretraining.blocks import Blocks, tokenize
from confliflow.settings import PretrainSettings
from confliflow.tables import TABLE_KINDS, read_tables, texts_of
from confliflow.tally import Tally


@dataclass(frozen=True)
class Corpus:
    blocks: Blocks
    windows: Windows
    tally: Tally
    digest: str


def prepare(places: Places, folder: Path, settings: PretrainSettings, revision: str) -> Corpus:
    """Tokenise into `folder`, unless an earlier run left the same tokens there."""
    paths = find_files(places, TABLE_KINDS)
    length = min(settings.length, settings.batch_tokens)
    content = short_hash(*map(digest, paths))
    key = short_hash(content, revision, f"{length} {settings.new_vocabulary}")
    label = folder / FOLDER_LABEL
    windows = Windows.load(settings.base, length)
    with team().main_process_first():
        if not (label.exists() and json.loads(label.read_text("utf-8"))["key"] == key):
            notes: dict[str, object] = {"key": key}
            with atomic_folder(folder, notes) as building:
                if settings.new_vocabulary:
                    texts = map(texts_of, read_tables(paths))
                    tokenizer = windows.tokenizer.train_new_from_iterator(
                        texts, settings.new_vocabulary, show_progress=False
                    )
                    tokenizer.save_pretrained(building)
                    windows = Windows(tokenizer, windows.length)
                notes["tally"] = asdict(tokenize(read_tables(paths), windows, building))
    if settings.new_vocabulary:
        windows = Windows(AutoTokenizer.from_pretrained(folder), windows.length)
    tally = Tally(**json.loads(label.read_text("utf-8"))["tally"])
    return Corpus(Blocks.open(folder), windows, tally, content)
