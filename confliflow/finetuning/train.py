"""Fine-tuning a 3M-Transformer with SE adapters (Parolin et al. 2021, sections V and VI-A)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from confliflow import hub
from confliflow.evaluation.metrics import best_threshold
from confliflow.files import Place, beside, check_replaceable, short_hash
from confliflow.finetuning.examples import read_examples
from confliflow.labels import Component, Labels
from confliflow.modeling.checkpoint import Checkpoint
from confliflow.modeling.coder import Coder, Text
from confliflow.modeling.encoder import count_tokens
from confliflow.modeling.hardware import device, own_share, team, tokens_at_once
from confliflow.modeling.loop import Plan, fit
from confliflow.modeling.packing import by_tokens
from confliflow.settings import MINILM, LabelSettings, TrainSettings
from confliflow.tables import column
from confliflow.tally import Tally

# New weights start from nothing, and a few hundred labels give them few steps.
HEAD_SPEEDUP = 20
# In each epoch, propagated rows may cost this share of the gold rows' tokens.
PROPAGATED_BUDGET = 0.5

Turn = tuple[int, np.ndarray]  # the number of a component, and the rows of its batch


@dataclass(frozen=True)
class Lessons:
    """What the training rows teach about one component."""

    targets: np.ndarray
    weights: np.ndarray
    gold: np.ndarray  # row numbers
    propagated: np.ndarray


def train(
    labels: Place,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    settings: TrainSettings = TrainSettings(),
    *,
    dev: Place | None = None,
    base: str | Path = MINILM,
) -> Tally:
    """Train on gold and propagated rows. Dev picks the epoch and the thresholds."""
    out = Path(out)
    check_replaceable(out)
    examples = read_examples(labels, dev, columns)
    components = examples.train.components
    torch.manual_seed(settings.seed)
    coder = Coder(base, components, settings.length)
    # Frozen, the vocabulary stays aligned across languages, and most of the weights need no update.
    coder.encoder.get_input_embeddings().requires_grad_(False)
    lessons = [_lessons(examples.train, component) for component in components]
    for head, component, lesson in zip(coder.heads, components, lessons, strict=True):
        head.classifier.bias.data = _prior(component, lesson).to(device())

    texts, dev_texts = coder.windows(examples.train.texts), coder.windows(examples.dev.texts)
    dev_targets = [component.targets(examples.dev.table) for component in components]
    tokens = np.array(count_tokens(texts))
    schedule = _round_robin(lessons, tokens, settings)

    def losses(turn: Turn) -> Iterator[Tensor]:
        return _losses(coder, texts, lessons[turn[0]], turn)

    def validate() -> float:
        results = list(map(best_threshold, components, dev_targets, coder.scores(dev_texts)))
        for head, (threshold, _) in zip(coder.heads, results, strict=True):
            head.threshold.fill_(threshold)
        return float(np.mean([f1 for _, f1 in results]))

    data = repr([examples.train.table.to_pylist(), examples.dev.table.to_pylist(), components])
    plan = Plan(
        what="fine-tuning",
        steps=len(schedule),
        seed=settings.seed,
        learning_rate=lambda name: (
            settings.learning_rate * (HEAD_SPEEDUP if name.startswith("heads") else 1)
        ),
        batches=schedule,
        tokens=lambda turn: int(tokens[turn[1]].sum()),
        losses=losses,
        checkpoint=Checkpoint(
            beside(out, "checkpoint"), short_hash(data, hub.revision(base), repr(settings))
        ),
        validate=validate,
        validate_every=len(schedule) // settings.epochs,
    )
    history = fit(coder, plan)
    best = max(history.dev_scores)
    figures = {
        "gold_rows": int((~examples.train.propagated).sum()),
        "propagated_rows": int(examples.train.propagated.sum()),
        "dev_rows": len(examples.dev),
        "dev_f1": best,
        "dev_f1_by_epoch": history.dev_scores,
        "epoch": max(n for n, score in enumerate(history.dev_scores, 1) if score == best),
    }
    if team().is_main_process:
        coder.save(out, {"settings": asdict(settings), **figures})
        plan.checkpoint.path.unlink(missing_ok=True)
    return replace(examples.tally, figures=figures | {"losses": history.losses})


def _lessons(rows: Labels, component: Component) -> Lessons:
    targets = component.targets(rows.table)
    coded = ~np.isnan(targets).all(axis=1)
    confidence = np.array(column(rows.table, f"{component.name}_confidence"), np.float32)
    return Lessons(
        targets,
        np.where(rows.propagated, np.nan_to_num(confidence, nan=1), 1),
        np.flatnonzero(coded & ~rows.propagated),
        np.flatnonzero(coded & rows.propagated),
    )


def _prior(component: Component, lesson: Lessons) -> Tensor:
    """Biases that start each label at its frequency."""
    targets = lesson.targets[lesson.gold]
    share = torch.tensor((np.nansum(targets, 0) + 1) / ((~np.isnan(targets)).sum(0) + 2)).float()
    return share.log() if component.kind == "single" else share.logit()


def _round_robin(
    lessons: Sequence[Lessons], costs: np.ndarray, settings: TrainSettings
) -> list[Turn]:
    """Components take turns, with as many steps each. `costs` are the rows' tokens."""
    random = np.random.default_rng(settings.seed)
    extra = [
        min(
            len(lesson.propagated),
            int(PROPAGATED_BUDGET * costs[lesson.gold].sum() / costs[lesson.propagated].mean()),
            len(lesson.gold),
        )
        if len(lesson.propagated)
        else 0
        for lesson in lessons
    ]
    size = max(len(lesson.gold) + more for lesson, more in zip(lessons, extra, strict=True))
    schedule = []
    for _ in range(settings.epochs):
        turns = []
        for lesson, more in zip(lessons, extra, strict=True):
            rows = np.r_[lesson.gold, random.choice(lesson.propagated, more, replace=False)]
            rows = np.resize(random.permutation(rows), size)
            turns.append(np.array_split(rows, math.ceil(size / settings.batch_size)))
        schedule += [turn for cycle in zip(*turns, strict=True) for turn in enumerate(cycle)]
    return schedule


def _losses(coder: Coder, texts: Sequence[Text], lesson: Lessons, turn: Turn) -> Iterator[Tensor]:
    """Parts that add up to the batch's cross-entropy. Cells that were not coded add nothing."""
    number, batch = turn
    own = own_share(batch.tolist())
    for run in by_tokens(count_tokens([texts[row] for row in own]), tokens_at_once()):
        rows = list(own[run])
        logits = coder([texts[row] for row in rows], number)
        targets = logits.new_tensor(lesson.targets[rows])
        if coder.components[number].kind == "single":
            loss = functional.cross_entropy(logits, targets, reduction="none")
        else:
            cells = functional.binary_cross_entropy_with_logits(
                logits, targets.nan_to_num(), reduction="none"
            )
            loss = (cells * ~targets.isnan()).sum(1)
        yield (loss * loss.new_tensor(lesson.weights[rows])).sum() / len(batch)
