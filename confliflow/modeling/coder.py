"""The trained model: one encoder, with adapters and a classifier for each component."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from confliflow.errors import ConfliflowError
from confliflow.files import FOLDER_LABEL, Place, atomic_folder, read_versioned
from confliflow.labels import Component
from confliflow.modeling.adapters import SqueezeExcite, pooled_states
from confliflow.modeling.encoder import Windows, count_tokens, load_network
from confliflow.modeling.hardware import device, mixed_precision, tokens_at_once
from confliflow.modeling.packing import by_tokens, pack

FORMAT = 1
HEADS_FILE = "heads.safetensors"

Text = Sequence[np.ndarray]  # as its windows


class Head(nn.Module):
    """All that one component has to itself."""

    def __init__(self, width: int, layers: int, labels: int) -> None:
        super().__init__()
        self.adapters = nn.ModuleList(SqueezeExcite(width) for _ in range(layers))
        self.classifier = nn.Linear(width, labels)
        self.threshold = nn.Buffer(torch.tensor(0.5))


class Coder(nn.Module):
    """`Coder.load(folder).code(texts)` gives the labels and scores of each text."""

    def __init__(self, base: str | Path, components: Sequence[Component], length: int) -> None:
        super().__init__()
        self.encoder = load_network(base)
        self.windows = Windows.load(base, length)
        self.components = tuple(components)
        config = self.encoder.config
        self.heads: Any = nn.ModuleList(
            Head(config.hidden_size, config.num_hidden_layers, len(component.labels))
            for component in components
        ).to(device())

    def forward(self, texts: Sequence[Text], component: int) -> Tensor:
        """Logits, texts by labels. A label's logit is its highest in any window of the text."""
        head = self.heads[component]
        windows = [window for text in texts for window in text]
        pooled = []
        for run in by_tokens([len(window) for window in windows], tokens_at_once()):
            pooled.append(pooled_states(self.encoder, head.adapters, pack(windows[run], device())))
        with torch.autocast(device().type, enabled=False):
            logits = head.classifier(torch.cat(pooled).float())
        return torch.stack([text.amax(0) for text in logits.split([len(text) for text in texts])])

    @torch.no_grad()
    def scores(self, texts: Sequence[Text]) -> list[np.ndarray]:
        """For each component, probabilities: texts by labels."""
        self.eval()
        runs = list(by_tokens(count_tokens(texts), 8 * tokens_at_once()))
        scores = []
        with mixed_precision():
            for number, component in enumerate(self.components):
                empty = torch.zeros(0, len(component.labels))
                logits = torch.cat([empty, *(self(texts[run], number).cpu() for run in runs)])
                single = component.kind == "single"
                scores.append((logits.softmax(1) if single else logits.sigmoid()).numpy())
        return scores

    def columns(self, texts: Sequence[str]) -> dict[str, pa.Array]:
        """The label and score columns for `texts`, null where a text is blank."""
        coded = np.array([bool(text.strip()) for text in texts], bool)
        columns: dict[str, pa.Array] = {}
        for component, head, scores in zip(
            self.components, self.heads, self.scores(self.windows(texts)), strict=True
        ):
            columns |= component.predictions(scores, head.threshold.item(), coded)
        return columns

    def code(self, texts: Sequence[str]) -> list[dict[str, Any]]:
        if isinstance(texts, str):
            raise ConfliflowError("code() takes a list of texts, not one text.")
        rows: list[dict[str, Any]] = pa.table(self.columns(texts)).to_pylist()
        return rows

    def save(self, out: Path, training: dict[str, Any]) -> None:
        label = {
            "format": FORMAT,
            "kind": "coder",
            "length": self.windows.length,
            "components": [asdict(component) for component in self.components],
            "training": training,
        }
        with atomic_folder(out, label) as folder:
            self.encoder.save_pretrained(folder)
            self.windows.tokenizer.save_pretrained(folder)
            save_file(self.heads.state_dict(), folder / HEADS_FILE)

    @classmethod
    def load(cls, place: Place) -> "Coder":
        folder = Path(place)
        if not (folder / HEADS_FILE).exists():
            raise ConfliflowError(f"{folder} is not a trained model. `confliflow train` makes one.")
        label = read_versioned(folder / FOLDER_LABEL, FORMAT)
        components = [
            Component(c["name"], c["kind"], tuple(c["labels"])) for c in label["components"]
        ]
        coder = cls(folder, components, label["length"])
        coder.heads.load_state_dict(load_file(folder / HEADS_FILE))
        return coder.eval()
