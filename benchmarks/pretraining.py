"""`pretrain` beside transformers' Trainer: speed, memory and learning.

python benchmarks/pretraining.py speed CORPUS [--base MODEL] [--words N] [--steps N] [--arms ...]
python benchmarks/pretraining.py learning CORPUS

CORPUS is a cleaned table. Each arm runs in a process of its own, one after the other.
"""

import argparse
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook

import confliflow
from confliflow import hub
from confliflow.articles import first_copies
from confliflow.modeling.encoder import load_network
from confliflow.modeling.windows import Windows
from confliflow.pretraining.masking import Masker
from confliflow.pretraining.objective import mean_loss
from confliflow.settings import DISTILMBERT, MBERT, PretrainSettings
from confliflow.tables import read_table, texts_of, write_table

LENGTH, SEQUENCES, WARM_UP = 512, 8, 3
ARMS = ("confliflow", "trainer-best", "trainer-default")


def train(arm: str, texts: list[str], base: str, steps: int, seed: int, out: Path) -> None:
    if arm == "confliflow":
        write_table(out / "corpus.parquet", pa.table({"text": texts}))
        settings = PretrainSettings(base, steps, batch_tokens=SEQUENCES * LENGTH, seed=seed)
        confliflow.pretrain(out / "corpus.parquet", out / "model", settings)
        return
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub.locate(base))
    is_best = arm == "trainer-best"
    rows = tokenizer(texts, truncation=not is_best, max_length=LENGTH if not is_best else None)[
        "input_ids"
    ]
    if is_best:
        joined = [token for row in rows for token in row]
        rows = [joined[i : i + LENGTH] for i in range(0, len(joined) - LENGTH, LENGTH)]
    trainer = transformers.Trainer(
        transformers.AutoModelForMaskedLM.from_pretrained(hub.locate(base)),
        transformers.TrainingArguments(
            str(out),
            max_steps=steps,
            seed=seed,
            per_device_train_batch_size=SEQUENCES,
            bf16=is_best,
            optim="adamw_torch_fused",
            use_cpu=not torch.cuda.is_available(),
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        ),
        transformers.DataCollatorForLanguageModeling(tokenizer),
        [{"input_ids": row} for row in rows],
        processing_class=tokenizer,
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    trainer.save_model(str(out / "model"))


def timed(arm: str, texts: list[str], base: str, steps: int) -> tuple[float, float]:
    """Real tokens a second after warm-up, and peak gigabytes. Both are read off torch's hooks."""
    config = transformers.AutoConfig.from_pretrained(hub.locate(base))
    tokens, marks = 0, []

    def count(module: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        nonlocal tokens
        if getattr(module, "num_embeddings", 0) == config.vocab_size and module.training:
            tokens += int(((inputs[0] != config.pad_token_id) & (inputs[0] != 0)).sum())

    torch.nn.modules.module.register_module_forward_pre_hook(count)
    register_optimizer_step_post_hook(lambda *_: marks.append((tokens, time.perf_counter())))
    with tempfile.TemporaryDirectory() as folder:
        train(arm, texts, base, WARM_UP + steps, 0, Path(folder))
    read, seconds = np.subtract(marks[-1], marks[WARM_UP - 1])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return read / seconds, (
        torch.cuda.max_memory_allocated() if torch.cuda.is_available() else peak
    ) / 1e9


def learnt(arm: str, texts: list[str], held_out: list[str], tokens: int, seed: int) -> float | None:
    """The loss on stories that neither arm saw, under the same masks."""
    windows = Windows.load(DISTILMBERT, LENGTH)
    masks, mask = np.random.default_rng(0), Masker(windows.tokenizer)
    probe = [mask(block, masks) for text in windows(held_out) for block in text]
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model"
        if tokens and arm == "confliflow":
            write_table(Path(folder) / "corpus.parquet", pa.table({"text": texts}))
            settings = PretrainSettings(DISTILMBERT, tokens=tokens, seed=seed)
            confliflow.pretrain(Path(folder) / "corpus.parquet", model, settings)
        elif tokens:
            train(arm, texts, DISTILMBERT, -(-tokens // (SEQUENCES * LENGTH)), seed, Path(folder))
        network = load_network(model if tokens else DISTILMBERT, transformers.AutoModelForMaskedLM)
        return mean_loss(network, probe)


def matmul_rate() -> float:
    """The best bf16 rate of this machine at the shape of a feed-forward layer, in GFLOP/s."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    left, right = (torch.randn(n, 768, dtype=torch.bfloat16, device=device) for n in (2048, 3072))
    times = []
    for _ in range(30):
        start = time.perf_counter()
        (left @ right.T)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * 2048 * 768 * 3072 / min(times) / 1e9


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("speed", "learning"))
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--base", default=MBERT)
    parser.add_argument("--words", type=int, help="cut each text to this many words")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    args = parser.parse_args()
    table = read_table(args.corpus)
    texts = texts_of(table.filter(list(first_copies(table, set()))))
    random.Random(0).shuffle(texts)
    if args.what == "speed":
        texts = [" ".join(text.split()[: args.words]) for text in texts]
        print(f"bf16 matrix products: {matmul_rate():.0f} GFLOP/s", flush=True)
        for arm in args.arms:
            rate, peak = alone(timed, arm, texts, args.base, args.steps)
            print(f"{arm:16} {rate:7.0f} tokens/s {peak:6.1f} GB", flush=True)
        return
    runs = [(arm, 100_000, seed) for seed in range(3) for arm in ARMS[:2]]
    for arm, tokens, seed in [("base", 0, 0), *runs]:
        loss = alone(learnt, arm, texts[40:], texts[:40], tokens, seed)
        print(f"{arm:16} {tokens:8,} tokens, seed {seed}: held-out loss {loss:.4f}", flush=True)


if __name__ == "__main__":
    main()
