"""The passage behind each label: the window in which it scored highest."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from confliflow.components import Component
from confliflow.modeling.windows import Text

EVIDENCE = pa.list_(
    pa.struct(
        {"label": pa.string(), "start": pa.int64(), "end": pa.int64(), "passage": pa.string()}
    )
)


def evidence_columns(
    component: Component, chosen: np.ndarray, logits: np.ndarray, texts: Sequence[Text]
) -> dict[str, pa.Array]:
    """`chosen` is texts by labels, and `logits` windows by labels."""
    if component.kind == "single":
        logits = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    by_text = np.split(logits, np.cumsum([len(text.windows) for text in texts])[:-1])
    cells: dict[str, list[list[dict[str, object]]]] = {
        name: [[] for _ in texts] for name in component.columns
    }
    for row, place in np.argwhere(chosen).tolist():
        start, end = texts[row].ranges[by_text[row][:, place].argmax()]
        label = component.labels[place]
        cells[label if component.kind == "flags" else component.name][row].append(
            {"label": label, "start": start, "end": end, "passage": texts[row].whole[start:end]}
        )
    blank = np.array([not text.whole.strip() for text in texts])
    return {f"{name}_evidence": pa.array(c, EVIDENCE, mask=blank) for name, c in cells.items()}
