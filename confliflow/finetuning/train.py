"""Fine-tuning. The form of the labels tells the task."""

from pathlib import Path

from confliflow.files import Place, check_replaceable
from confliflow.finetuning.classify import train_coder
from confliflow.finetuning.examples import read_examples
from confliflow.finetuning.tag import train_tagger
from confliflow.modeling.coder import Design
from confliflow.modeling.saved import kind_of_model, read_label
from confliflow.settings import MINILM, LabelSettings, TrainSettings
from confliflow.tagged.read import has_token_labels
from confliflow.tally import Tally


def train(
    labels: Place,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    settings: TrainSettings = TrainSettings(),
    *,
    dev: Place | None = None,
    base: str | Path = MINILM,
) -> Tally:
    """Dev picks the epoch and the thresholds. `base` may be a trained model to go on from."""
    out = Path(out)
    check_replaceable(out)
    if has_token_labels(labels, columns):
        return train_tagger(labels, dev, out, columns, settings, base)
    earlier = Design.of(read_label(base)) if kind_of_model(base) == "coder" else None
    known = earlier.components if earlier else ()
    examples = read_examples(labels, dev, columns, settings, known)
    return train_coder(examples, out, settings, base, earlier)
