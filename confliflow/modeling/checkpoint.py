"""All that a killed training run needs to go on as if nothing had happened."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from confliflow.files import atomic_file
from confliflow.progress import log


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    dev_scores: list[float] = field(default_factory=list)
    tokens: int = 0
    seconds: float = 0.0


def changing_state(model: nn.Module) -> dict[str, Tensor]:
    trained = {name: w.detach() for name, w in model.named_parameters() if w.requires_grad}
    stored = model.state_dict().keys()
    return trained | {name: buffer for name, buffer in model.named_buffers() if name in stored}


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and settings; a checkpoint of any others is ignored

    def save(
        self,
        model: nn.Module,
        optimizer: torch.optim.Optimizer,
        history: History,
        best: dict[str, Tensor],
    ) -> None:
        parts = {"model": changing_state(model), "best": best, **optimizer.state_dict()["state"]}
        tensors = {
            f"{part}/{name}": t for part, named in parts.items() for name, t in named.items()
        }
        notes = {"fingerprint": self.fingerprint, "history": json.dumps(asdict(history))}
        with atomic_file(self.path) as path:
            save_file(tensors, path, notes)

    def load(
        self, model: nn.Module, optimizer: torch.optim.Optimizer
    ) -> tuple[History, dict[str, Tensor]]:
        """Restore the model and the optimiser, and return the history and the best weights."""
        if not self.path.exists():
            return History(), {}
        with safe_open(self.path, "pt") as file:
            notes = file.metadata()
        if notes["fingerprint"] != self.fingerprint:
            return History(), {}
        parts: dict[str, Any] = {"best": {}}
        for key, tensor in load_file(self.path).items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = tensor.clone()
        model.load_state_dict(parts.pop("model"), strict=False)
        best = parts.pop("best")
        moments = {int(number): state for number, state in parts.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        history = History(**json.loads(notes["history"]))
        log.info("Resuming after step %d", len(history.losses))
        return history, best
