"""`train` and `predict` beside transformers' Trainer and pipelines, and ONNX Runtime.

python benchmarks/finetuning.py DATA WORK TASK ARM... [--base MODEL] [--steps N]

TASK is `classify` (awsd), `code` (InSight Crime's test articles), `tag-train` or `tag` (mx_news).
Each arm runs in a process of its own. Rates are real tokens a second of processor time, so run
it with OMP_NUM_THREADS=1, or add --wall on a machine that does nothing else.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import sets
import torch
from peers import fine_tuning as peers
from pretraining import alone
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoTokenizer

import confliflow
from confliflow import hub
from confliflow.labels import read_labels
from confliflow.modeling.crf import Crf
from confliflow.settings import MBERT, LabelSettings, TrainSettings
from confliflow.tables import read_table, texts_of, write_table
from confliflow.tagged.read import read_sentences

WARM_UP = 3
Clock = Callable[[], float]


class Done(Exception):
    pass


def training_rate(args: argparse.Namespace, arm: str, clock: Clock) -> str:
    """Both sides are read off torch's hooks. A token counts once, however many passes read it."""
    tokenizer, tokens, marks = AutoTokenizer.from_pretrained(hub.locate(args.base)), 0, []
    passes, in_crf = 3 if arm == "se" else 1, time_crf(clock)

    def count(module: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        nonlocal tokens
        if getattr(module, "num_embeddings", 0) >= tokenizer.vocab_size and module.training:
            special = torch.tensor([0, tokenizer.pad_token_id, tokenizer.cls_token_id])
            tokens += int((~torch.isin(inputs[0].cpu(), special)).sum()) / passes

    def step(*_: object) -> None:
        marks.append((tokens, clock(), sum(in_crf)))
        if len(marks) == WARM_UP + args.steps:
            raise Done

    torch.nn.modules.module.register_module_forward_pre_hook(count)
    register_optimizer_step_post_hook(step)
    is_tagging = args.task == "tag-train"
    paths = (
        sets.tagged_split("mx-news", args.data, args.work)
        if is_tagging
        else sets.split("awsd", args.data, args.work)
    )
    with tempfile.TemporaryDirectory() as folder, suppress(Done):
        if arm in ("confliflow", "se", "frozen"):
            settings = TrainSettings(
                adapters="se" if arm == "se" else None, frozen_layers=4 * (arm == "frozen")
            )
            confliflow.train(
                paths["train"],
                Path(folder) / "m",
                settings=settings,
                dev=paths["dev"],
                base=args.base,
            )
        elif is_tagging:
            peers.train_tagger(
                read_sentences(paths["train"], LabelSettings()),
                args.base,
                arm == "trainer-best",
                folder,
            )
        else:
            peers.train_classifier(
                read_labels(paths["train"], LabelSettings()),
                args.base,
                arm == "trainer-best",
                folder,
            )
    read, seconds, crf = np.subtract(marks[-1], marks[WARM_UP - 1])
    return f"{read / seconds:7.0f} tokens/s" + f", {crf / seconds:.1%} in the CRF" * bool(crf)


def time_crf(clock: Clock) -> list[float]:
    """The loss is timed on a copy, so that its backward pass is in the figure."""
    spent: list[float] = []
    loss, decode = Crf.negative_log_likelihood, Crf.decode

    def timed_loss(crf, emissions, *rest):
        started = clock()
        torch.autograd.grad(loss(crf, copy := emissions.detach().requires_grad_(), *rest), copy)
        spent.append(clock() - started)
        return loss(crf, emissions, *rest)

    def timed_decode(*arguments):
        started, tags = clock(), decode(*arguments)
        spent.append(clock() - started)
        return tags

    Crf.negative_log_likelihood, Crf.decode = timed_loss, timed_decode
    return spent


def model_for(args: argparse.Namespace) -> Path:
    """A few steps give a model of the right shape. Speed does not depend on its weights."""
    out = args.work / f"speed.{args.task}.{Path(args.base).name}"
    if not out.exists():
        is_tagging = args.task == "tag"
        paths = (
            sets.tagged_split("mx-news", args.data, args.work)
            if is_tagging
            else sets.split("awsd", args.data, args.work)
        )
        write_table(few := args.work / f"speed.{args.task}.jsonl", read_table(paths["train"])[:60])
        confliflow.train(
            few,
            out,
            settings=TrainSettings(1, length=None if is_tagging else args.length),
            base=args.base,
        )
    return out


def inference_rate(args: argparse.Namespace, arm: str, clock: Clock) -> str:
    """Texts are cut to 480 tokens, so that every arm reads all of them."""
    tokenizer, in_crf = AutoTokenizer.from_pretrained(hub.locate(args.base)), time_crf(clock)
    if args.task == "tag":
        sentences = texts_of(read_table(sets.tagged_split("mx-news", args.data, args.work)["test"]))
        texts = [" ".join(sentences[n * 9 : n * 9 + 1 + n % 9]) for n in range(64)]
    else:
        rows = read_table(
            sets.split("awsd" if args.short else "insightcrime", args.data, args.work)["test"]
        )
        texts = texts_of(rows)[: 256 if args.short else 36]
    spans = tokenizer(texts, return_offsets_mapping=True, add_special_tokens=False, verbose=False)[
        "offset_mapping"
    ]
    texts = [text[: own[:480][-1][1]] for text, own in zip(texts, spans, strict=True) if own]
    if arm == "confliflow":
        run = (
            (confliflow.Tagger if args.task == "tag" else confliflow.Coder)
            .load(model_for(args))
            .code
        )
    else:
        run = peers.predictor(arm, args.base, args.task == "tag", args.work)
    run(texts[:4])
    in_crf.clear()
    started = clock()
    run(texts[4:])
    seconds, tokens = clock() - started, sum(map(len, tokenizer(texts[4:])["input_ids"]))
    return f"{tokens / seconds:7.0f} tokens/s" + f", {sum(in_crf) / seconds:.1%} in the CRF" * bool(
        in_crf
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("task", choices=("classify", "code", "tag-train", "tag"))
    arms = (
        "confliflow",
        "se",
        "frozen",
        "trainer-best",
        "trainer-default",
        "pipeline",
        "pipeline-best",
        "onnx-int8",
    )
    parser.add_argument("arms", nargs="+", choices=arms)
    parser.add_argument("--base", default=MBERT)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--length", type=int, default=256, help="of the coder's windows")
    parser.add_argument("--short", action="store_true", help="code awsd's notes, not articles")
    parser.add_argument("--wall", action="store_true")
    args = parser.parse_args()
    rate = training_rate if args.task in ("classify", "tag-train") else inference_rate
    for arm in args.arms:
        result = alone(rate, args, arm, time.perf_counter if args.wall else time.process_time)
        print(f"{args.task} {arm:16} {result}", flush=True)


if __name__ == "__main__":
    main()
