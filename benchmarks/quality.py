"""Test scores on the public labelled sets, with default settings and beside the baselines.

python benchmarks/quality.py DATA WORK SET ARM... [--base MODEL] [--rows N] [--epochs N]

Models and predictions are kept in WORK, so a second call trains only new arms. Each later arm is
compared with the first by a paired bootstrap over the test rows' stories.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import sets

import confliflow
from confliflow.settings import MINILM, LabelSettings, TrainSettings
from confliflow.tables import read_table, write_table
from confliflow.articles import sample_rows

ARMS = {
    "default": TrainSettings(),
    "plain": TrainSettings(adapters="none", lexicon=False, tagger="softmax"),
    "one-pass": TrainSettings(adapters="one-pass", lexicon=False),
    "se": TrainSettings(adapters="se", lexicon=False),
    "pal": TrainSettings(adapters="pal", lexicon=False),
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
# Their published or imitated splits have copies on both sides.
WITH_COPIES = ("insightcrime", "mx-news", "weibo", "arabic", "minion-es")


def predictions(args: argparse.Namespace, arm: str, paths: dict[str, Path]) -> Path:
    name = ".".join(
        str(part) for part in (args.set, args.rows, Path(args.base).name[:9], arm) if part
    )
    out, columns = args.work / f"{name}.parquet", LabelSettings(sets.COLUMNS.get(args.set, ()))
    keep, started = args.set in WITH_COPIES, time.process_time()
    if out.exists():
        return out
    if arm in ("tfidf", "svm"):
        confliflow.baseline(
            paths["train"],
            paths["test"],
            out,
            columns,
            arm,
            dev=paths["dev"],
            base=args.base,
            keep_copies=keep,
        )
        return out
    if not (args.work / name).exists():
        settings = replace(ARMS[arm], keep_copies=keep, epochs=args.epochs)
        tally = confliflow.train(
            paths["train"], args.work / name, columns, settings, dev=paths["dev"], base=args.base
        )
        by_epoch = " ".join(f"{f1:.3f}" for f1 in tally.figures["dev_f1_by_epoch"])
        print(f"{name}: dev F1 {by_epoch}; {time.process_time() - started:.0f} CPU s")
    confliflow.predict(args.work / name, paths["test"], out)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("set")
    parser.add_argument("arms", nargs="+", choices=[*ARMS, "tfidf", "svm"])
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
        show(args.set, paths, found)


if __name__ == "__main__":
    main()
