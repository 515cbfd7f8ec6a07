"""Training a tagger of event triggers or entities (M'hamdi et al. 2019)."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from confliflow import hub
from confliflow.errors import ConfliflowError
from confliflow.files import Place, beside, digest, short_hash
from confliflow.finetuning.examples import read_tagged
from confliflow.finetuning.recipes import (
    Recipe,
    fitting_windows,
    history_figures,
    recipe_of,
)
from confliflow.modeling.bilstm import LstmReader
from confliflow.modeling.checkpoint import Checkpoint
from confliflow.modeling.encoder import load_network
from confliflow.modeling.hardware import device, own_share, team, tokens_at_once
from confliflow.modeling.int8 import quantize
from confliflow.modeling.loop import fit
from confliflow.modeling.packing import by_tokens
from confliflow.modeling.saved import kind_of_model, read_label, text_key
from confliflow.modeling.tagger import Prepared, Tagger
from confliflow.modeling.word_states import EncoderReader, Stretch
from confliflow.settings import LabelSettings, TrainSettings
from confliflow.tagged.sentence import Sentence, to_characters, to_words
from confliflow.tagged.tags import bio
from confliflow.tally import Tally
from confliflow.word_vectors import WordVectors

EAGERNESS = (0.0, 0.5, -0.5, 1.0, 1.5, 2.0, 3.0)
BILSTM: dict[str, dict[str, object]] = {
    "default": {"learning_rate": 4e-3, "head_speedup": 1, "epochs": 12},
    "triggers": {"learning_rate": 0.01, "betas": (0.7, 0.999), "epsilon": 1e-8},
}


class Example(NamedTuple):
    stretch: Stretch
    tags: np.ndarray


def train_tagger(
    labels: Place,
    dev: Place | None,
    out: Path,
    columns: LabelSettings,
    settings: TrainSettings,
    base: str | Path,
) -> Tally:
    rows, tuning, tally = read_tagged(labels, dev, columns, settings)
    form = read_label(base)["form"] if kind_of_model(base) == "tagger" else settings.tagger
    is_lstm = form == "bilstm"
    recipe = (
        recipe_of(settings, None, **BILSTM.get(settings.preset, {}))
        if is_lstm
        else recipe_of(settings, base)
    )
    torch.manual_seed(settings.seed)
    tagger = _new_tagger(rows, recipe, settings, base)
    examples = _examples(tagger, rows)
    costs = np.array([len(example.stretch.ids) for example in examples])
    random, (count, batch_size) = np.random.default_rng(settings.seed), recipe.sized(costs)
    steps = -(-len(examples) // batch_size)
    epochs = [np.array_split(random.permutation(len(examples)), steps) for _ in range(count)]
    start = [digest(Path(file)) for file in settings.vectors] + [
        str(base) if is_lstm else hub.revision(base)
    ]
    plan = recipe.plan(
        epochs,
        lambda batch: int(costs[batch].sum()),
        lambda batch: _losses(tagger, [examples[number] for number in batch]),
        partial(_tune, tagger, tuning, tagger.prepare([replace(r, spans=()) for r in tuning])),
        Checkpoint(beside(out, "checkpoint"), short_hash(repr([rows, tuning, settings]), *start)),
    )
    history = fit(tagger, plan)
    figures = history_figures(history) | {"gold_rows": len(rows), "dev_rows": len(tuning)}
    if team().is_main_process:
        tagger.seen |= {text_key(row.text) for row in (*rows, *tuning)}
        tagger.save(out, {"recipe": asdict(recipe), "languages": settings.languages, **figures})
        plan.checkpoint.path.unlink(missing_ok=True)
    return replace(tally, figures=figures | {"losses": history.losses})


def _new_tagger(
    rows: Sequence[Sentence], recipe: Recipe, settings: TrainSettings, base: str | Path
) -> Tagger:
    types = {span.label for row in rows for span in row.spans}
    if kind_of_model(base) == "tagger":
        earlier = Tagger.load(base, int8=False)
        tagger = Tagger(
            earlier.reader, [*earlier.types, *sorted(types - {*earlier.types})], earlier.form
        )
        tagger.inherit(earlier)
    elif settings.tagger == "bilstm":
        vectors = WordVectors.read(settings.vectors) if settings.vectors else None
        words = (word for row in rows for word in row.spelt(row.words()))
        tagger = Tagger(LstmReader.new(words, vectors), sorted(types), "bilstm")
    elif settings.vectors:
        raise ConfliflowError("Only the Bi-LSTM reads word vectors. Add --tagger bilstm.")
    else:
        windows, _ = fitting_windows(base, recipe, [row.text for row in rows])
        tagger = Tagger(EncoderReader(load_network(base), windows), sorted(types), settings.tagger)
    if tagger.form != "bilstm":
        recipe.freeze(tagger.reader.encoder)
    return tagger


def _examples(tagger: Tagger, rows: Sequence[Sentence]) -> list[Example]:
    numbers = {tag: number for number, tag in enumerate(tagger.tags)}
    examples = []
    for row, prepared in zip(rows, tagger.prepare(rows), strict=True):
        written = bio(to_words(row.spans, prepared.words), len(prepared.words))
        ends = np.cumsum([len(stretch.firsts) for stretch in prepared.stretches])
        parts = np.split(np.array([numbers[tag] for tag in written]), ends[:-1])
        for stretch, tags in zip(prepared.stretches, parts, strict=True):
            tags[0] -= tags[0] > 0 and tags[0] % 2 == 0  # a span that the window cut begins anew
            examples.append(Example(stretch, tags))
    if not tagger.seen:
        counts = np.bincount(np.concatenate([tags for _, tags in examples]), minlength=len(numbers))
        tagger.heads.classifier.bias.data.copy_(torch.tensor((counts + 1) / counts.sum()).log())
    return examples


def _losses(tagger: Tagger, batch: Sequence[Example]) -> Iterator[Tensor]:
    """Parts that add up, over all processes, to the mean loss of a word."""
    words, own = sum(len(tags) for _, tags in batch), own_share(batch)
    for run in by_tokens([len(stretch.ids) for stretch, _ in own], tokens_at_once()):
        emissions = tagger([stretch for stretch, _ in own[run]])
        tags = torch.from_numpy(np.concatenate([tags for _, tags in own[run]])).to(device())
        with torch.autocast(device().type, enabled=False):
            if tagger.form == "softmax":
                loss = torch.nn.functional.cross_entropy(emissions, tags, reduction="sum")
            else:
                lengths = [len(example.tags) for example in own[run]]
                loss = tagger.heads.crf.negative_log_likelihood(emissions, tags, lengths)
        yield loss / words


def _tune(tagger: Tagger, rows: Sequence[Sentence], prepared: Sequence[Prepared]) -> float:
    """Set the eagerness that scores best on dev, and return that F1."""
    reader = tagger.reader
    with ExitStack() if tagger.form == "bilstm" else quantize(reader.encoder, reader.windows):
        emissions = tagger.emissions(prepared)
    gold = {(number, span) for number, row in enumerate(rows) for span in row.spans}

    def f1(eagerness: float) -> float:
        found = {
            (number, span)
            for number, spans in enumerate(tagger.decode(emissions, eagerness))
            for span in to_characters(spans, prepared[number].units)
        }
        return 2 * len(gold & found) / (len(gold) + len(found))

    scores = {eagerness: f1(eagerness) for eagerness in EAGERNESS}
    best = max(scores, key=scores.__getitem__)
    tagger.heads.eagerness.fill_(best)
    return scores[best]
