"""The trained model: one encoder, with adapters and a classifier for each component."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import safetensors.numpy
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from confliflow.components import Component, Thresholds
from confliflow.modeling.adapters import new_adapter, pooled_states
from confliflow.modeling.encoder import load_network
from confliflow.modeling.evidence import evidence_columns
from confliflow.modeling.hardware import device, mixed_precision, tokens_at_once
from confliflow.modeling.int8 import quantize
from confliflow.modeling.lead import emphasis
from confliflow.modeling.lexicon import Lexicon
from confliflow.modeling.packing import by_tokens, pack
from confliflow.modeling.saved import HEADS_FILE, Trained
from confliflow.modeling.windows import Text, Windows
from confliflow.settings import AdapterForm
from confliflow.tables import texts_of

LEXICON_FILE = "lexicon.safetensors"


@dataclass(frozen=True)
class Design:
    components: tuple[Component, ...]
    adapters: AdapterForm
    length: int
    # Whether the labels described long articles. If they described single windows, each window
    # of a longer text is judged alone, and a label takes its highest score.
    whole_texts: bool = False
    lead: float = 0.0  # how much more the opening of a whole text counts than its end

    @classmethod
    def of(cls, label: dict[str, Any]) -> "Design":
        design = cls(**label["design"])
        stored: Any = design.components
        components = (Component(c["name"], c["kind"], tuple(c["labels"])) for c in stored)
        return replace(design, components=tuple(components))

    @property
    def passes(self) -> list[tuple[int, ...]]:
        """The components that each pass through the encoder serves."""
        numbers = range(len(self.components))
        return [(n,) for n in numbers] if self.adapters in ("se", "pal") else [tuple(numbers)]

    def pool(self, logits: Tensor, windows: Sequence[int]) -> Tensor:
        """From the logits of windows to those of their texts."""
        if len(logits) == len(windows):
            return logits
        texts = logits.split(list(windows))
        if self.whole_texts:
            return torch.stack(list(map(self._mean_odds, texts)))
        return torch.stack([text.amax(0) for text in texts])

    def _mean_odds(self, logits: Tensor) -> Tensor:
        weights = emphasis(np.arange(len(logits)) * self.length, self.lead)
        return (logits + logits.new_tensor(np.log(weights / weights.sum()))[:, None]).logsumexp(0)

    def units(self, texts: Sequence[Text]) -> list[str]:
        """What the lexicon judges: whole texts, or their windows."""
        if self.whole_texts:
            return [text.whole for text in texts]
        return [text.whole[start:end] for text in texts for start, end in text.ranges]


@dataclass(frozen=True)
class Votes:
    """What the encoder and the lexicon say about one component of some texts."""

    design: Design
    windows: list[int]  # how many each text has
    encoder: Tensor  # windows by labels
    lexicon: Tensor | None  # units by labels
    trust: Tensor | None

    def logits(self, mix: Tensor) -> Tensor:
        """`mix` is the encoder's weight, the lexicon's weight and a shift."""
        own = (
            self.design.pool(self.encoder, self.windows)
            if self.design.whole_texts
            else self.encoder
        )
        return self.design.pool(self._mixed(own, mix), self.windows)

    def by_window(self, mix: Tensor) -> Tensor:
        return self.encoder if self.design.whole_texts else self._mixed(self.encoder, mix)

    def _mixed(self, own: Tensor, mix: Tensor) -> Tensor:
        if self.lexicon is None or self.trust is None:
            return own
        return own.lerp(mix[0] * own + mix[1] * self.lexicon + mix[2], self.trust)


class Head(nn.Module):
    """All that one component has to itself."""

    def __init__(self, component: Component, adapters: AdapterForm, config: Any) -> None:
        super().__init__()
        self.component = component
        self.adapter = new_adapter(adapters, config.hidden_size, config.num_hidden_layers)
        self.classifier = nn.Linear(config.hidden_size, len(component.labels))
        self.thresholds = nn.Buffer(torch.tensor(Thresholds(), dtype=torch.float64))
        self.mix = nn.Buffer(torch.tensor([1.0, 0.0, 0.0]))

    def scores(self, votes: Votes) -> np.ndarray:
        logits = votes.logits(self.mix.cpu())
        return (logits.softmax(1) if self.component.kind == "single" else logits.sigmoid()).numpy()


class Coder(Trained):
    """`Coder.load(folder).code(texts)` gives the labels, scores and evidence of each text."""

    kind = "coder"

    def __init__(self, encoder: Any, windows: Windows, design: Design) -> None:
        super().__init__()
        self.encoder, self.windows, self.design = encoder, windows, design
        self.heads: Any = nn.ModuleList(
            Head(component, design.adapters, encoder.config) for component in design.components
        ).to(device())
        self.lexicon: Lexicon | None = None

    def forward(self, texts: Sequence[Text], served: tuple[int, ...]) -> list[Tensor]:
        """For each component of one pass, logits: windows by labels."""
        heads = [self.heads[number] for number in served]
        listeners = len(heads) if self.design.adapters == "one-pass" else 0
        windows = [window for text in texts for window in text.windows]
        parts = []
        for run in by_tokens([len(window) + listeners for window in windows], tokens_at_once()):
            batch = pack(windows[run], device(), listeners)
            parts.append(pooled_states(self.encoder, [head.adapter for head in heads], batch))
        pooled = torch.cat(parts).float().unbind(1)
        with torch.autocast(device().type, enabled=False):
            return [head.classifier(own) for head, own in zip(heads, pooled, strict=True)]

    @torch.no_grad()
    def votes(self, texts: Sequence[Text]) -> list[Votes]:
        self.eval()
        with mixed_precision():
            logits = [own.cpu() for served in self.design.passes for own in self(texts, served)]
        margins: Sequence[Tensor | None] = [None] * len(logits)
        trust = None
        if self.lexicon:
            found = self.lexicon(self.design.units(texts), self.design.lead)
            joined, trust = (torch.tensor(part).float() for part in found)
            margins, trust = joined.split([own.shape[1] for own in logits], 1), trust[:, None]
        windows = [len(text.windows) for text in texts]
        return [Votes(self.design, windows, *v, trust) for v in zip(logits, margins, strict=True)]

    def scores(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each component, probabilities: texts by labels."""
        votes = self.votes(self.windows.passages(texts))
        return [head.scores(own) for head, own in zip(self.heads, votes, strict=True)]

    def columns(self, rows: pa.Table) -> dict[str, pa.Array]:
        """The label, score and evidence columns, null where a text is blank."""
        if not len(rows):
            return {name: c[:0] for name, c in self.columns(pa.table({"text": [""]})).items()}
        texts = texts_of(rows)
        coded = np.array([bool(text.strip()) for text in texts])
        cut = self.windows.passages(texts)
        columns: dict[str, pa.Array] = {}
        for head, votes in zip(self.heads, self.votes(cut), strict=True):
            scores, thresholds = head.scores(votes), Thresholds(*head.thresholds.tolist())
            chosen = head.component.decide(scores, thresholds)
            columns |= head.component.predictions(scores, thresholds, coded)
            logits = votes.by_window(head.mix.cpu()).numpy()
            columns |= evidence_columns(head.component, chosen, logits, cut)
        return columns

    def save(self, out: Path, training: dict[str, Any]) -> None:
        with self.saving(out, {"design": asdict(self.design), "training": training}) as folder:
            self.encoder.save_pretrained(folder)
            self.windows.tokenizer.save_pretrained(folder)
            save_file(self.heads.state_dict(), folder / HEADS_FILE)
            if self.lexicon:
                safetensors.numpy.save_file(self.lexicon.arrays(), folder / LEXICON_FILE)

    @classmethod
    def restore(cls, folder: Path, label: dict[str, Any], int8: bool) -> Self:
        design = Design.of(label)
        coder = cls(load_network(folder), Windows.load(folder, design.length), design)
        coder.heads.load_state_dict(load_file(folder / HEADS_FILE))
        if LEXICON_FILE in label["files"]:
            coder.lexicon = Lexicon.from_arrays(
                **safetensors.numpy.load_file(folder / LEXICON_FILE)
            )
        if int8:
            quantize(coder.encoder, coder.windows)
        return coder
