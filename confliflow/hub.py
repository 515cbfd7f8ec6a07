"""Finding an encoder's files. One that is on disk is used without asking the hub."""

import json
from pathlib import Path

from confliflow.errors import ConfliflowError
from confliflow.files import digest
from confliflow.progress import log

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model")
SMALL_FILES = (
    *VOCABULARIES,
    "config.json",
    "merges.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
MLM_HEAD_PREFIXES = ("cls.predictions.", "vocab_transform.", "lm_head.")


def locate(model: str | Path) -> Path:
    """The folder of a model that is named by its folder or by its name on Hugging Face."""
    folder = Path(model) if Path(model).is_dir() else _snapshot(str(model))
    if not _is_complete(folder):
        raise ConfliflowError(
            f"{model} is not an encoder: it lacks a config, weights or tokenizer."
        )
    family = json.loads((folder / "config.json").read_text("utf-8")).get("model_type")
    if family not in FAMILIES:
        raise ConfliflowError(f"{model} is a {family} model. Choose from {', '.join(FAMILIES)}.")
    return folder


def revision(model: str | Path) -> str:
    """What identifies the weights: a folder's digest, or the commit on the hub."""
    folder = locate(model)
    return digest(folder) if Path(model).is_dir() else folder.name


def shape(model: str | Path) -> tuple[int, int]:
    """An encoder's layers and width. DistilBERT has names of its own for them."""
    config = json.loads((locate(model) / "config.json").read_text("utf-8"))
    return config.get("num_hidden_layers") or config["n_layers"], config.get(
        "hidden_size"
    ) or config["dim"]


def check_mlm_head(model: str | Path) -> None:
    from safetensors import safe_open

    folder = locate(model)
    if (folder / WEIGHTS[0]).exists():
        with safe_open(folder / WEIGHTS[0], "numpy") as weights:
            names = weights.keys()
    else:
        import torch

        names = torch.load(folder / WEIGHTS[1], "meta", weights_only=True)
    if not any(name.startswith(MLM_HEAD_PREFIXES) for name in names):
        raise ConfliflowError(
            f"{model} has no masked-language-model head, so it cannot be pre-trained further. "
            "Choose a base such as mBERT or XLM-R, or in a project set steps = 0."
        )


def _is_complete(folder: Path) -> bool:
    needed = (["config.json"], WEIGHTS, VOCABULARIES)
    return all(any((folder / name).exists() for name in names) for names in needed)


def _snapshot(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        log.info("Looking for %s on Hugging Face", name)
        for weights in WEIGHTS:
            folder = Path(snapshot_download(name, allow_patterns=[*SMALL_FILES, weights]))
            if _is_complete(folder):
                break
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise ConfliflowError(
            f"Unknown model {name!r}: it is not a folder, and could not be downloaded from "
            f"Hugging Face ({type(error).__name__}). Check the name and the connection."
        ) from None
    return folder
