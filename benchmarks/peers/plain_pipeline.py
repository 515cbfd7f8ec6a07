"""From outlets to a coded table, as a capable researcher would script it.

python plain_pipeline.py FOLDER BASE MLM_STEPS EPOCHS fp32|bf16 SITEMAP...

FOLDER has labels.jsonl and keywords.txt. A model that is there already is used as it is.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers as hf
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.semi_supervised import LabelSpreading

folder, base, steps, epochs, precision, *sitemaps = sys.argv[1:]
folder, bf16 = Path(folder), precision == "bf16"
dtype = torch.bfloat16 if bf16 else torch.float32
tokenizer = hf.AutoTokenizer.from_pretrained(base)
hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()


def fit(model, rows, collator, out, **settings):
    arguments = hf.TrainingArguments(
        folder / "trainer",
        bf16=bf16,
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        **settings,
    )
    trainer = hf.Trainer(model, arguments, collator, rows, processing_class=tokenizer)
    trainer.remove_callback(hf.PrinterCallback)
    trainer.train()
    trainer.save_model(out)


def pretrain(texts):
    ids = np.concatenate(tokenizer(texts)["input_ids"])
    blocks = [
        {"input_ids": block.tolist()} for block in ids[: len(ids) // 512 * 512].reshape(-1, 512)
    ]
    model, collator = (
        hf.AutoModelForMaskedLM.from_pretrained(base),
        hf.DataCollatorForLanguageModeling(tokenizer),
    )
    fit(
        model,
        blocks,
        collator,
        folder / "encoder",
        max_steps=int(steps),
        per_device_train_batch_size=4,
    )


@torch.no_grad()
def embed(texts):
    encoder, vectors = hf.AutoModel.from_pretrained(folder / "encoder", dtype=dtype), []
    for start in range(0, len(texts), 16):
        batch = tokenizer(
            texts[start : start + 16], padding=True, truncation=True, return_tensors="pt"
        )
        mask = batch["attention_mask"][..., None]
        vectors.append((encoder(**batch)[0].float() * mask).sum(1) / mask.sum(1))
    return torch.nn.functional.normalize(torch.cat(vectors)).numpy()


def train(texts):
    labelled, names = pd.read_json(folder / "labels.jsonl", lines=True), MultiLabelBinarizer()
    gold, unknown = names.fit_transform(labelled["what"]), np.full(len(texts), -1)
    texts = labelled["text"].tolist() + texts
    vectors = embed(texts)
    targets = np.array(
        [
            LabelSpreading("knn").fit(vectors, np.r_[label, unknown]).transduction_
            for label in gold.T
        ],
        float,
    ).T
    ids = tokenizer(texts, truncation=True)["input_ids"]
    rows = [{"input_ids": i, "labels": t.tolist()} for i, t in zip(ids, targets, strict=True)]
    model = hf.AutoModelForSequenceClassification.from_pretrained(
        folder / "encoder",
        id2label=dict(enumerate(names.classes_)),
        problem_type="multi_label_classification",
    )
    settings = {
        "num_train_epochs": int(epochs),
        "learning_rate": 1e-4,
        "warmup_steps": 0.06,
        "per_device_train_batch_size": 16,
    }
    fit(model, rows, hf.DataCollatorWithPadding(tokenizer), folder / "model", **settings)


crawled = folder / "crawled.jsonl"
crawled.unlink(missing_ok=True)
subprocess.run(
    [sys.executable, Path(__file__).with_name("plain_spider.py"), crawled, *sitemaps], check=True
)
articles = pd.read_json(crawled, lines=True).drop_duplicates("text")
keywords = re.compile(
    rf"\b(?:{'|'.join(map(re.escape, (folder / 'keywords.txt').read_text().splitlines()))})", re.I
)
articles = articles[articles["text"].str.count(keywords) >= 3]
texts = articles["text"].tolist()
if not (folder / "model").exists():
    pretrain(texts)
    train(texts)
classify = hf.pipeline("text-classification", str(folder / "model"), dtype=dtype, top_k=None)
articles["what"] = [
    [each["label"] for each in scores if each["score"] >= 0.5] or [scores[0]["label"]]
    for scores in classify(texts, batch_size=16, truncation=True)
]
articles.to_parquet(folder / "coded.parquet")
