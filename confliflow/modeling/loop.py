"""The one training loop. An objective is a function from the number of a step to its loss."""

import json
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from confliflow.errors import ConfliflowError
from confliflow.files import atomic_file
from confliflow.modeling.hardware import mixed_precision
from confliflow.progress import log, track

WARMUP_SHARE = 0.06
WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0
CHECKPOINT_SECONDS = 120.0


@dataclass(frozen=True)
class Plan:
    what: str
    steps: int
    seed: int
    learning_rate: Callable[[str], float]  # by parameter name
    # A batch depends on nothing but its step, so a resumed run sees the batches of a whole one.
    # Its loss comes in parts that add up, which bounds memory whatever the batch's size.
    losses: Callable[[int], Iterable[Tensor]]
    checkpoint: Path
    fingerprint: str  # of the data and settings; a checkpoint of any other is ignored
    # The score on dev, taken every so many steps. The weights that scored best are kept.
    validate: Callable[[], float] | None = None
    validate_every: int = 1


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    dev_scores: list[float] = field(default_factory=list)


def fit(model: nn.Module, plan: Plan) -> History:
    """Train with AdamW, a linear warm-up and a linear decay, resuming if there is a checkpoint."""
    optimizer = _optimizer(model, plan)
    history, best = _resume(model, optimizer, plan)
    saved_at = time.monotonic()
    steps = range(len(history.losses), plan.steps)
    for step in track(steps, plan.what, "steps", len(steps)):
        history.losses.append(_step(model, optimizer, plan, step))
        if plan.validate and (step + 1) % plan.validate_every == 0:
            score = plan.validate()
            if score >= max(history.dev_scores, default=score):
                best = {name: value.clone() for name, value in _state(model).items()}
            history.dev_scores.append(score)
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            _save(model, optimizer, plan, history, best)
            saved_at = time.monotonic()
    model.load_state_dict(best, strict=False)
    model.eval()
    return history


def _step(model: nn.Module, optimizer: torch.optim.Optimizer, plan: Plan, step: int) -> float:
    warmup = math.ceil(WARMUP_SHARE * plan.steps)
    share = min((step + 1) / warmup, (plan.steps - step) / max(plan.steps - warmup, 1))
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * share
    torch.manual_seed(plan.seed * 2**32 + step * 7919 + plan.seed)
    model.train()
    total = 0.0
    parts = iter(plan.losses(step))
    while True:
        with mixed_precision():
            loss = next(parts, None)
        if loss is None:
            break
        loss.backward()
        total += loss.item()
    norm = nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM)
    if not math.isfinite(total + norm.item()):
        raise ConfliflowError(
            f"{plan.what}: the loss is not finite at step {step + 1}. Lower the learning rate."
        )
    optimizer.step()
    optimizer.zero_grad()
    return total


def _optimizer(model: nn.Module, plan: Plan) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            decay = WEIGHT_DECAY if weight.ndim > 1 else 0.0
            groups.setdefault((plan.learning_rate(name), decay), []).append(weight)
    return torch.optim.AdamW(
        [{"params": w, "peak": peak, "weight_decay": decay} for (peak, decay), w in groups.items()],
        eps=1e-6,
        fused=True,
    )


def _state(model: nn.Module) -> dict[str, Tensor]:
    """All that training changes."""
    trained = {name: w.detach() for name, w in model.named_parameters() if w.requires_grad}
    stored = model.state_dict().keys()
    return trained | {name: buffer for name, buffer in model.named_buffers() if name in stored}


def _save(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    plan: Plan,
    history: History,
    best: dict[str, Tensor],
) -> None:
    parts = {"model": _state(model), "best": best, **optimizer.state_dict()["state"]}
    tensors = {f"{part}/{name}": t for part, named in parts.items() for name, t in named.items()}
    notes = {"fingerprint": plan.fingerprint, "history": json.dumps(vars(history))}
    with atomic_file(plan.checkpoint) as path:
        save_file(tensors, path, notes)


def _resume(
    model: nn.Module, optimizer: torch.optim.Optimizer, plan: Plan
) -> tuple[History, dict[str, Tensor]]:
    if not plan.checkpoint.exists():
        return History(), {}
    with safe_open(plan.checkpoint, "pt") as file:
        notes = file.metadata()
    if notes["fingerprint"] != plan.fingerprint:
        return History(), {}
    parts: dict[str, Any] = {"best": {}}
    for key, tensor in load_file(plan.checkpoint).items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = tensor.clone()
    model.load_state_dict(parts.pop("model"), strict=False)
    best = parts.pop("best")
    moments = {int(number): state for number, state in parts.items()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    history = History(**json.loads(notes["history"]))
    log.info("%s: resuming after step %d of %d", plan.what, len(history.losses), plan.steps)
    return history, best
