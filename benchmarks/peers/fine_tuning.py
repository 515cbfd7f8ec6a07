"""Fine-tuning and inference as a researcher writes them with transformers.

Needs: pip install pytorch-crf onnx onnxruntime
"""

from pathlib import Path

import numpy as np
import torch
import transformers
from transformers import AutoModelForSequenceClassification as Classifier
from transformers import AutoModelForTokenClassification as TokenClassifier
from transformers import AutoTokenizer

from confliflow import hub
from confliflow.tagged.tags import bio, lenient_spans

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def fit(model, rows, collator, best, out, head_rate=None, **more):
    """At its best, Trainer has bf16, the fused optimiser and batches grouped by length."""
    arguments = transformers.TrainingArguments(
        str(out),
        per_device_train_batch_size=16,
        bf16=best,
        optim="adamw_torch_fused",
        train_sampling_strategy="group_by_length" if best else "random",
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        **more,
    )
    trainer = transformers.Trainer(model, arguments, collator, rows)
    if head_rate:
        groups = [
            {"params": model.base_model.parameters(), "lr": 1e-4},
            {"params": model.classifier.parameters(), "lr": head_rate},
        ]
        trainer.optimizer = torch.optim.AdamW(groups, fused=True)
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    return trainer


def train_classifier(labels, base, best, out, **more):
    """One multi-label head over the labels of all components."""
    tokenizer = AutoTokenizer.from_pretrained(hub.locate(base))
    targets = np.nan_to_num(np.hstack([c.targets(labels.table) for c in labels.components]))
    ids = tokenizer(labels.texts, truncation=True, max_length=512)["input_ids"]
    rows = [{"input_ids": i, "labels": t.tolist()} for i, t in zip(ids, targets, strict=True)]
    model = Classifier.from_pretrained(
        hub.locate(base),
        num_labels=targets.shape[1],
        problem_type="multi_label_classification",
        dtype=torch.float32,
    )
    # Rare labels start at their frequency, or the first epochs go to learning that.
    model.classifier.bias.data = torch.tensor(targets.mean(0)).float().logit(1e-4)
    return fit(
        model, rows, transformers.DataCollatorWithPadding(tokenizer), best, out, **more
    ), tokenizer


class BertCrf(torch.nn.Module):
    def __init__(self, base, tags):
        from torchcrf import CRF

        super().__init__()
        self.bert = TokenClassifier.from_pretrained(hub.locate(base), num_labels=tags)
        self.crf = CRF(tags, batch_first=True)

    def forward(self, input_ids, attention_mask, labels):
        logits = self.bert(input_ids, attention_mask).logits.float()
        return {"loss": -self.crf(logits, labels.clamp(min=0), attention_mask.bool(), "token_mean")}


def train_tagger(sentences, base, best, out):
    tokenizer, numbers, rows = AutoTokenizer.from_pretrained(hub.locate(base)), {"O": 0}, []
    for row in sentences:
        tags = bio(lenient_spans(row.tags), len(row.tags))
        encoded = tokenizer(row.spelt(row.tokens), is_split_into_words=True, truncation=True)
        labels = [
            0 if w is None else numbers.setdefault(tags[w], len(numbers))
            for w in encoded.word_ids()
        ]
        rows.append({"input_ids": encoded["input_ids"], "labels": labels})
    fit(
        BertCrf(base, len(numbers)),
        rows,
        transformers.DataCollatorForTokenClassification(tokenizer),
        best,
        out,
    )


def predictor(arm, base, tags, work):
    folder = hub.locate(base)
    tokenizer, best = AutoTokenizer.from_pretrained(folder), arm == "pipeline-best"
    kind = torch.bfloat16 if best else torch.float32
    model = (
        (TokenClassifier if tags else Classifier)
        .from_pretrained(folder, num_labels=35, dtype=kind)
        .eval()
    )
    if arm == "onnx-int8":
        return onnx_int8(model, tokenizer, work / f"{Path(base).name}.onnx")
    task = (
        {"task": "token-classification", "aggregation_strategy": "first"}
        if tags
        else {"task": "text-classification", "top_k": None}
    )
    pipeline = transformers.pipeline(model=model, tokenizer=tokenizer, **task)
    return (lambda texts: pipeline(sorted(texts, key=len), batch_size=8)) if best else pipeline


def onnx_int8(model, tokenizer, path):
    """Exported, fused by ONNX Runtime's BERT optimiser, quantised, and run one text at a time."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    small = path.with_suffix(".int8.onnx")
    if not small.exists():
        model.set_attn_implementation("eager")
        example = tokenizer("Hubo disparos en Cali.", return_tensors="pt")["input_ids"]
        axes = {"input_ids": {0: "rows", 1: "tokens"}}
        torch.onnx.export(
            model, (example,), path, input_names=["input_ids"], dynamic_axes=axes, dynamo=False
        )
        optimize_model(str(path), "bert", opt_level=0).save_model_to_file(str(path))
        quantize_dynamic(
            path,
            small,
            op_types_to_quantize=["MatMul", "Attention"],
            extra_options={"DefaultTensorType": 1},
        )
        path.unlink()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(small, options)
    return lambda texts: [
        session.run(None, {"input_ids": np.array([ids])}) for ids in tokenizer(texts)["input_ids"]
    ]
