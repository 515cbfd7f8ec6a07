"""Making and running the demo project."""

import json
import random
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import pyarrow as pa

from confliflow.crawlers.urls import page_key
from confliflow.demo.site import OUTLETS, serve_site, site_posts
from confliflow.demo.writer import labelled_briefs
from confliflow.errors import ConfliflowError
from confliflow.files import atomic_file, short_hash
from confliflow.flows.run import run
from confliflow.project import PROJECT_FILE, load_project
from confliflow.tables import write_table

if TYPE_CHECKING:
    from confliflow.flows.task import Run

LABELS, AUDITED = 240, 50
NOTE = (
    "The text and labels of this demo are synthetic, written by a program. No event in it "
    "happened, and its scores say nothing about real news."
)
PROJECT = """\
title = "confliflow demo"
note = "{note}"
{sources}
[labels]
file = "labels.csv"
columns = ["who", "what", "where"]

[crawl]
delay = 0  # the site is our own

[pretrain]
base = {base}
steps = 20
batch_tokens = 1024

[train]
epochs = 5

[panel]
audit = "audit.csv"
"""


def run_demo(folder: Path, base: str) -> "Run":
    """An existing demo is run again as it stands, so that its settings can be played with."""
    if (folder / PROJECT_FILE).exists():
        config = load_project(folder).config
        if config.note != NOTE or not config.sources:
            raise ConfliflowError(f"{folder} holds another project. Name a new folder.")
        with serve_site(urlsplit(config.sources[0].url).port or 0):
            return run(folder)
    if folder.exists() and any(folder.iterdir()):
        raise ConfliflowError(f"{folder} is in use for other files. Name a new folder.")
    with serve_site() as address:
        write_demo(folder, address, base)
        return run(folder)


def write_demo(folder: Path, address: str, base: str) -> None:
    sources = "".join(
        f'\n[[sources]]\nurl = "{address}{path}"\nname = "{name}"\nlanguage = "{language}"\n'
        for name, language, path in OUTLETS
    )
    model = json.dumps(str(Path(base).resolve()) if Path(base).is_dir() else base)
    write_table(folder / "labels.csv", pa.Table.from_pylist(labelled_briefs(LABELS)))
    write_table(folder / "audit.csv", _audit(address))
    with atomic_file(folder / PROJECT_FILE) as path:
        path.write_text(PROJECT.format(note=NOTE, sources=sources, base=model), "utf-8")


def _audit(address: str) -> pa.Table:
    """A random sample of the crime briefs that get crawled, with their true labels."""
    posts = (post for folder, own in site_posts().items() if folder != "privado" for post in own)
    drawn = random.Random(0).sample([post for post in posts if post.brief.labels], AUDITED)
    return pa.table(
        {
            "id": [short_hash(page_key(address + post.path)) for post in drawn],
            "what": [post.brief.labels["what"] for post in drawn],
        }
    )
