"""Test scores on the public labelled sets, with default settings and beside the baselines.

python benchmarks/quality.py DATA WORK SET ARM... [--base MODEL] [--rows N] [--epochs N]

Models and predictions are kept in WORK, so a second call trains only new arms. Each later arm is
compared with the first by a paired bootstrap over the test rows' stories.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import sets
import torch
from peers.fine_tuning import train_classifier

import confliflow
from confliflow.articles import sample_rows
from confliflow.evaluation.metrics import best_thresholds
from confliflow.evaluation.scored import read_scored, value_of
from confliflow.evaluation.statistics import percentile_interval, resampled
from confliflow.gold import read_gold
from confliflow.labels import read_labels
from confliflow.modeling.windows import Windows
from confliflow.settings import MINILM, LabelSettings, PredictSettings, TrainSettings
from confliflow.stories.overlap import Overlap
from confliflow.tables import read_table, texts_of, with_columns, write_table

ARMS = {
    "default": TrainSettings(),
    "plain": TrainSettings(adapters="none", lexicon=False, tagger="softmax", length=512),
    "one-pass": TrainSettings(adapters="one-pass", lexicon=False),
    "se": TrainSettings(adapters="se", lexicon=False),
    "pal": TrainSettings(adapters="pal", lexicon=False),
    "frozen": TrainSettings(frozen_layers=4),
    "bilstm": TrainSettings(tagger="bilstm"),
    **{
        f"mono-{code}": TrainSettings(scheme="monolingual", target_language=code)
        for code in ("es", "pt")
    },
    "zero-shot": TrainSettings(scheme="zero-shot"),
    **{
        f"en+{code}": TrainSettings(scheme="targeted", target_language=code)
        for code in ("es", "pt")
    },
}
BASELINES = ("tfidf", "svm", "commonest")
# Their published or imitated splits have copies on both sides.
WITH_COPIES = ("insightcrime", "mx-news", "weibo", "arabic", "minion-es")


def first_window(path: Path, base: str) -> Path:
    """Plain fine-tuning reads only the first 512 tokens."""
    table, out = read_table(path), path.with_suffix(".512.jsonl")
    texts = texts_of(table)
    ends = [each.offsets[:508][-1][1] for each in Windows.load(base, 512).encode(texts)]
    write_table(
        out, with_columns(table, {"text": [t[:end] for t, end in zip(texts, ends, strict=True)]})
    )
    return out


def with_trainer(
    args: argparse.Namespace, paths: dict[str, Path], columns: LabelSettings, out: Path
) -> Path:
    """transformers' Trainer at its best, with our rates, warm-up and choice of thresholds."""
    train = read_labels(paths["train"], columns)
    dev, test = (read_labels(paths[side], columns, train.components) for side in ("dev", "test"))
    trainer, tokenizer = train_classifier(
        train,
        args.base,
        True,
        args.work,
        head_rate=2e-3,
        num_train_epochs=args.epochs,
        warmup_steps=0.06,
    )
    ends, table = np.cumsum([len(c.labels) for c in train.components])[:-1], test.table
    with torch.no_grad():
        logits = [
            torch.cat(
                [
                    trainer.model.eval()(
                        **tokenizer(text, truncation=True, return_tensors="pt")
                    ).logits
                    for text in rows.texts
                ]
            )
            for rows in (dev, test)
        ]
    for component, tuning, scores in zip(
        train.components,
        *(np.split(each.float().sigmoid().numpy(), ends, 1) for each in logits),
        strict=True,
    ):
        thresholds, _ = best_thresholds(component, component.targets(dev.table), tuning)
        table = with_columns(
            table, component.predictions(scores, thresholds, np.ones(len(table), bool))
        )
    write_table(out, table)
    return out


def predictions(args: argparse.Namespace, arm: str, paths: dict[str, Path]) -> Path:
    name = ".".join(
        str(part) for part in (args.set, args.rows, Path(args.base).name[:9], arm) if part
    )
    out, columns = args.work / f"{name}.parquet", LabelSettings(sets.COLUMNS.get(args.set, ()))
    keep, started = args.set in WITH_COPIES, time.process_time()
    if out.exists():
        return out
    if arm in BASELINES:
        confliflow.baseline(
            paths["train"],
            paths["test"],
            out,
            columns,
            arm,
            TrainSettings(keep_copies=keep),
            dev=paths["dev"],
            base=args.base,
        )
        return out
    if arm == "no-int8":  # the default arm's model again
        model = predictions(args, "default", paths).with_suffix("")
        confliflow.predict(model, paths["test"], out, PredictSettings(int8=False))
        return out
    if arm == "trainer":
        return with_trainer(args, paths, columns, out)
    whole_test = paths["test"]
    if is_cut := (args.set, arm) == ("insightcrime", "plain"):
        paths = {side: first_window(path, args.base) for side, path in paths.items()}
    if not (args.work / name).exists():
        settings = replace(ARMS[arm], keep_copies=keep, epochs=args.epochs)
        tally = confliflow.train(
            paths["train"], args.work / name, columns, settings, dev=paths["dev"], base=args.base
        )
        by_epoch = " ".join(f"{f1:.3f}" for f1 in tally.figures["dev_f1_by_epoch"])
        print(f"{name}: dev F1 {by_epoch}; {time.process_time() - started:.0f} CPU s")
    confliflow.predict(args.work / name, paths["test"], out)
    if is_cut:  # scoring matches on the text
        write_table(out, with_columns(read_table(out), {"text": texts_of(read_table(whole_test))}))
    return out


def show(name: str, paths: dict[str, Path], found: dict[str, Path], work: Path) -> None:
    columns = LabelSettings(sets.COLUMNS.get(name, ()))
    write_table(test := work / f"{name}.gold.parquet", read_gold(paths["test"], columns).table)
    scored = {arm: read_scored(test, path, columns.columns) for arm, path in found.items()}
    first = next(iter(scored.values()))
    known = [text for side in ("train", "dev") for text in read_gold(paths[side], columns).texts]
    copies = [row for row, _ in Overlap(known).pairs(texts_of(first.rows))]
    fresh = np.setdiff1d(np.arange(len(first.rows)), copies)
    value = partial(value_of, metric="macro_f1" if name == "un-five" else "f1")
    print(f"{name}: {len(first.rows)} test rows, {len(fresh)} with no copy in train or dev")
    for part in first.parts:
        reference = resampled(first.parts[part].counts, first.stories, value)
        for arm, own in scored.items():
            samples = resampled(own.parts[part].counts, first.stories, value)
            low, high = percentile_interval(samples - reference)
            without = value(own.parts[part].counts[fresh].sum(0))
            same = (own.parts[part].counts == first.parts[part].counts).all(1).mean()
            languages = {code: round(of["f1"], 3) for code, of in own.by_group("language").items()}
            print(
                f"  {part[:14]:14} {arm:10} {samples[0]:.3f} ({low:+.3f} to {high:+.3f}), without copies {without:.3f}",
                f"labelled as by the first {same:.3f}",
                languages or "",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("set")
    parser.add_argument("arms", nargs="+", choices=[*ARMS, *BASELINES, "trainer", "no-int8"])
    parser.add_argument("--base", default=MINILM)
    parser.add_argument("--rows", type=int, help="train on this many rows")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--unseen", action="store_true", help="leave the test scores unread")
    args = parser.parse_args()
    split = sets.split if args.set in sets.COLUMNS else sets.tagged_split
    paths = split(args.set, args.data, args.work)
    if args.rows:
        for side, rows in (("train", args.rows), ("dev", args.rows // 3)):
            fewer = sample_rows(read_table(paths[side]), rows)
            paths[side] = args.work / f"{args.set}.{args.rows}.{side}.jsonl"
            write_table(paths[side], fewer)
    found = {arm: predictions(args, arm, paths) for arm in args.arms}
    if not args.unseen:
        show(args.set, paths, found, args.work)


if __name__ == "__main__":
    main()
