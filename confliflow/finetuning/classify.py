"""Fine-tuning a 3M-Transformer (Parolin et al. 2021, sections V and VI-A)."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from confliflow import hub
from confliflow.errors import ConfliflowError
from confliflow.files import beside, short_hash
from confliflow.finetuning.examples import Examples
from confliflow.finetuning.lessons import Lesson, losses, round_robin
from confliflow.finetuning.recipes import Recipe, fitting_windows, history_figures, recipe_of
from confliflow.finetuning.tuning import learn_lead, learn_lexicon, tune
from confliflow.labels import Labels
from confliflow.modeling.checkpoint import Checkpoint, History
from confliflow.modeling.coder import Coder, Design
from confliflow.modeling.encoder import load_network
from confliflow.modeling.hardware import team
from confliflow.modeling.loop import fit
from confliflow.modeling.saved import HEADS_FILE, read_seen, text_key
from confliflow.progress import log
from confliflow.settings import TrainSettings
from confliflow.tally import Tally


@dataclass(frozen=True)
class Candidate:
    coder: Coder
    rows: Labels
    history: History
    checkpoint: Checkpoint


def train_coder(
    examples: Examples, out: Path, settings: TrainSettings, base: str | Path, earlier: Design | None
) -> Tally:
    """`earlier` is the design of `base`, if that is a trained coder to go on from."""
    rows, gold = examples.train, examples.train.where(~examples.train.propagated)
    recipe = recipe_of(settings, base, **({"adapters": earlier.adapters} if earlier else {}))
    if earlier and recipe.adapters != earlier.adapters:
        raise ConfliflowError(f"{base} has {earlier.adapters!r} adapters, which cannot change.")
    windows, are_long = fitting_windows(base, recipe, gold.texts)
    lead = learn_lead(gold) if are_long and recipe.lexicon else 0.0
    design = Design(gold.components, recipe.adapters, windows.length, are_long, lead)
    choices = {"always": [rows], "never": [gold], "if-better": [gold, rows]}[settings.propagated]
    choices = choices if len(gold) < len(rows) else [gold]

    candidates = []
    for number, chosen in enumerate(choices):
        torch.manual_seed(settings.seed)
        coder = Coder(load_network(base), windows, design)
        data = repr([chosen.table.to_pylist(), examples.dev.table.to_pylist(), design, settings])
        checkpoint = Checkpoint(
            beside(out, "checkpoint" + "-2" * number), short_hash(data, hub.revision(base))
        )
        _start(coder, gold, recipe)
        if earlier:
            _inherit(coder, Path(base), earlier)
        history = _fit(
            coder, chosen, examples.dev, recipe, settings, checkpoint, chosen is not choices[-1]
        )
        candidates.append(Candidate(coder, chosen, history, checkpoint))

    dev_f1 = [max(candidate.history.dev_scores) for candidate in candidates]
    best = candidates[int(np.argmax(dev_f1))]
    figures = history_figures(best.history) | {
        "gold_rows": len(gold),
        "propagated_rows": len(best.rows) - len(gold),
        "dev_rows": len(examples.dev),
    }
    if len(candidates) == 2:
        figures |= {"dev_f1_gold_only": dev_f1[0], "dev_f1_with_propagated": dev_f1[1]}
        log.info("F1 on dev: %.3f from gold rows, %.3f with propagated rows too", *dev_f1)
    if team().is_main_process:
        best.coder.seen |= set(map(text_key, gold.texts + examples.dev.texts))
        best.coder.save(
            out,
            {
                "recipe": asdict(recipe),
                "loss": settings.loss,
                "languages": settings.languages,
                **figures,
            },
        )
        for candidate in candidates:
            candidate.checkpoint.path.unlink(missing_ok=True)
    unused = "propagated, and no help on dev" if len(candidates) == 2 else "propagated"
    rejected = {**examples.tally.rejected, unused: len(rows) - len(best.rows)}
    return Tally(
        examples.tally.rows_in, len(best.rows), rejected, figures | {"losses": best.history.losses}
    )


def _start(coder: Coder, gold: Labels, recipe: Recipe) -> None:
    recipe.freeze(coder.encoder)
    for head in coder.heads:
        head.classifier.bias.data.copy_(Lesson.of(gold, head.component).prior())


def _inherit(coder: Coder, base: Path, earlier: Design) -> None:
    """Take over the adapters, and the weights of each label that the earlier model knew."""
    old = Coder(coder.encoder, coder.windows, earlier).heads
    old.load_state_dict(load_file(base / HEADS_FILE))
    coder.seen = read_seen(base)
    unused = {head.component.name for head in old}
    for head in coder.heads:
        for source in old:
            if not set(source.component.columns) & set(head.component.columns):
                continue
            unused.discard(source.component.name)
            head.adapter.load_state_dict(source.adapter.state_dict())
            for row, label in enumerate(head.component.labels):
                if label in source.component.labels:
                    known = source.component.labels.index(label)
                    head.classifier.weight.data[row] = source.classifier.weight.data[known]
                    head.classifier.bias.data[row] = source.classifier.bias.data[known]
    for name in sorted(unused):
        log.warning("The new labels do not code %r, so the new model will not either", name)


def _fit(
    coder: Coder,
    rows: Labels,
    dev: Labels,
    recipe: Recipe,
    settings: TrainSettings,
    checkpoint: Checkpoint,
    keep_last: bool,
) -> History:
    design, is_propagated = coder.design, rows.propagated
    lessons, dev_lessons = ([Lesson.of(r, c) for c in design.components] for r in (rows, dev))
    texts, dev_texts = coder.windows.passages(rows.texts), coder.windows.passages(dev.texts)
    costs = np.array([text.tokens for text in texts])
    if recipe.lexicon:
        gold = np.flatnonzero(~is_propagated)
        targets = np.hstack([lesson.targets[gold] for lesson in lessons])
        coder.lexicon = learn_lexicon(design, [texts[row] for row in gold], targets, dev_texts)
    random = np.random.default_rng(settings.seed)
    count, batch_size = recipe.sized(costs[~is_propagated])
    epochs = [
        round_robin(design.passes, lessons, is_propagated, costs, batch_size, random)
        for _ in range(count)
    ]
    plan = recipe.plan(
        epochs,
        lambda turn: int(costs[turn[1]].sum()),
        partial(losses, coder, texts, lessons, settings.loss),
        partial(tune, coder, dev_texts, dev_lessons),
        checkpoint,
    )
    return fit(coder, replace(plan, keep_last=keep_last))
