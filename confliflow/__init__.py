"""Code news about political violence and organised crime: who did what, and where.

Each function here is a stage of the pipeline, the same one that the command of its name calls.
"""

import importlib
import os
from typing import Any

__version__ = "0.1.0"

# Libraries read these when they are imported, so they are set before anything else.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "USE_HUB_KERNELS": "NO",
    "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}.items():
    os.environ.setdefault(_name, _value)

# Imported on first use: torch, Scrapy and Prefect each take seconds.
_HOMES = {
    "run": "flows.run",
    "serve": "flows.serve",
    "crawl": "crawlers.crawl",
    "extract": "crawlers.extract",
    "clean": "preprocessing.clean",
    "filter_relevant": "preprocessing.relevance",
    "tune_filter": "preprocessing.thresholds",
    "pretrain": "pretraining.pretrain",
    "propagate": "finetuning.propagate",
    "sample": "finetuning.sample",
    "draft_codebook": "finetuning.grouping",
    "agree": "evaluation.agreement",
    "baseline": "finetuning.baseline",
    "train": "finetuning.train",
    "predict": "coding.predict",
    "score": "evaluation.score",
    "events": "coding.events.events",
    "draw_audit": "coding.panel.sample",
    "panel": "coding.panel.panel",
    "release": "coding.release.release",
    "compare": "flows.compare",
    "align": "finetuning.align",
    "init_project": "project",
    "Tagger": "modeling.tagger",
    "Coder": "modeling.coder",
    "ConfliflowError": "errors",
    "Source": "settings",
    **{f"{name}Settings": "settings" for name in ("Crawl", "Extract", "Clean", "Filter", "Label")},
    **{f"{name}Settings": "settings" for name in ("Sample", "Pretrain", "Propagate", "Train")},
    "PredictSettings": "settings",
    **{f"{name}Settings": "event_settings" for name in ("Event", "Panel", "Release")},
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'confliflow' has no attribute {name!r}")
    return getattr(importlib.import_module(f"confliflow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
