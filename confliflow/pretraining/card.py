"""The model card of a pre-trained encoder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from confliflow import __version__


def model_card(record: Mapping[str, Any]) -> str:
    settings = dict(record["settings"])
    base = settings.pop("base")
    how = "The architecture of" if settings["new_vocabulary"] else "Continual pre-training of"
    losses = "".join(
        f"| {text} | {record[f'{key}_before']:.3f} | {record[f'{key}_after']:.3f} |\n"
        for key, text in (("loss", "held-out stories"), ("general_loss", "general text"))
        if record.get(f"{key}_before") is not None
    )
    shown = "".join(
        f"| {name} | {value} |\n" for name, value in settings.items() if value is not None
    )
    return f"""\
---
library_name: transformers
pipeline_tag: fill-mask
---

# A masked language model for conflict news

{how} `{Path(base).name if Path(base).is_dir() else base}` (revision `{record["revision"]}`),
made with confliflow {__version__}.

It read {record["tokens"]:,} tokens in {record["steps"]:,} steps, from a corpus of
{record["corpus_tokens"]:,} tokens with the digest `{record["corpus_digest"]}`.

| Loss with fixed masks on | Before | After |
|---|---:|---:|
{losses}
| Setting | Value |
|---|---|
{shown}"""
