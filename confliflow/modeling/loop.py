"""The one training loop, for any objective and any number of processes."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from confliflow.errors import ConfliflowError
from confliflow.modeling.checkpoint import Checkpoint, History, changing_state
from confliflow.modeling.hardware import add_up, device, mixed_precision, team
from confliflow.progress import meter

Batch = TypeVar("Batch")

MAX_GRADIENT_NORM = 1.0
CHECKPOINT_SECONDS = 180.0


@dataclass(frozen=True)
class Plan(Generic[Batch]):
    what: str
    seed: int
    # Every run of a plan must give the same batches, so that a resumed run equals a whole one.
    batches: Iterable[Batch]
    tokens: Callable[[Batch], int]
    # This process's share of a batch's loss, in parts that add up. Parts bound the memory.
    losses: Callable[[Batch], Iterator[Tensor]]
    learning_rate: Callable[[str], float]  # by parameter name
    checkpoint: Checkpoint
    # Training ends at whichever limit comes first.
    steps: int | None
    seconds: float | None = None
    warmup: float = 0.06
    weight_decay: float = 0.01
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    # The score on dev, taken every so many steps. The weights that scored best are kept.
    validate: Callable[[], float] | None = None
    validate_every: int = 1
    keep_last: bool = False  # more work follows, and a kill then must not cost this run

    def share_done(self, history: History) -> float:
        by_time = history.seconds / (self.seconds or math.inf)
        return max(len(history.losses) / (self.steps or math.inf), by_time)


def fit(model: nn.Module, plan: Plan[Batch]) -> History:
    """Train with AdamW, a linear warm-up and a linear decay, resuming if there is a checkpoint."""
    optimizer = _optimizer(model, plan)
    history, best = plan.checkpoint.load(model, optimizer)
    gradients = _flat_gradients(model)
    saved_at, laps = time.monotonic(), _laps()
    with meter(plan.what, "tokens", plan.share_done(history)) as advance:
        for batch in islice(plan.batches, len(history.losses), None):
            if plan.share_done(history) >= 1:
                break
            _step(model, optimizer, gradients, plan, batch, history, laps)
            if plan.validate and len(history.losses) % plan.validate_every == 0:
                score = plan.validate()
                if score >= max(history.dev_scores, default=score):
                    best = {name: value.clone() for name, value in changing_state(model).items()}
                history.dev_scores.append(score)
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS and team().is_main_process:
                plan.checkpoint.save(model, optimizer, history, best)
                saved_at = time.monotonic()
            advance(plan.share_done(history), plan.tokens(batch))
    if plan.keep_last and team().is_main_process:
        plan.checkpoint.save(model, optimizer, history, best)
    model.zero_grad()
    model.load_state_dict(best, strict=False)
    model.eval()
    return history


def _step(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    gradients: Tensor,
    plan: Plan[Batch],
    batch: Batch,
    history: History,
    laps: Iterator[float],
) -> None:
    step = len(history.losses)
    torch.manual_seed(hash((plan.seed, step, team().process_index)))
    model.train()
    totals = torch.zeros(2, device=device())
    parts = plan.losses(batch)
    while True:
        with mixed_precision():
            part = next(parts, None)
        if part is None:
            break
        part.backward()
        totals[0] += part.detach()
    add_up(gradients)
    norm = gradients.dot(gradients).sqrt().item()
    # Processes share one clock, so that all of them stop after the same step.
    totals[1] = next(laps) / team().num_processes
    loss, seconds = add_up(totals).tolist()
    if not math.isfinite(loss + norm):
        kept = " The last good checkpoint is kept." if plan.checkpoint.path.exists() else ""
        raise ConfliflowError(
            f"{plan.what}: the loss is not finite at step {step + 1}.{kept} "
            "Lower the learning rate."
        )
    before = plan.share_done(history)
    history.losses.append(loss)
    history.tokens += plan.tokens(batch)
    history.seconds += seconds
    rising = plan.share_done(history) / plan.warmup if plan.warmup else 1.0
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * min(rising, (1 - before) / (1 - plan.warmup), 1)
    if norm > MAX_GRADIENT_NORM:
        gradients.mul_(MAX_GRADIENT_NORM / norm)
    optimizer.step()
    gradients.zero_()


def _laps() -> Iterator[float]:
    """The seconds since this call, and then since the last lap."""
    times = chain([time.monotonic()], iter(time.monotonic, None))
    return (now - before for before, now in pairwise(times))


def _optimizer(model: nn.Module, plan: Plan[Batch]) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            decay = plan.weight_decay if weight.ndim > 1 else 0.0
            groups.setdefault((plan.learning_rate(name), decay), []).append(weight)
    return torch.optim.AdamW(
        [{"params": w, "peak": peak, "weight_decay": decay} for (peak, decay), w in groups.items()],
        betas=plan.betas,
        eps=plan.epsilon,
        fused=True,
    )


def _flat_gradients(model: nn.Module) -> Tensor:
    """One buffer behind all gradients: it is summed, clipped and cleared in one call each."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    sizes = [weight.numel() for weight in weights]
    flat = torch.zeros(sum(sizes), device=device())
    for weight, part in zip(weights, flat.split(sizes), strict=True):
        weight.grad = part.view_as(weight)
    return flat
