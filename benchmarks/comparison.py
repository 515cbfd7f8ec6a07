"""Writes the experiment on 1,000 Spanish un_quadclass rows, for `confliflow compare`.

python benchmarks/comparison.py DATA WORK ENCODER

ENCODER is DistilmBERT after `confliflow pretrain corpus.parquet --tokens 500000`. 1,667 rows are
the labels, so that each round trains on 1,000. The others are the pool to spread labels over.
"""

import sys
from pathlib import Path

import numpy as np
import sets

from confliflow.settings import DISTILMBERT
from confliflow.tables import write_table

data, work, encoder = (Path(argument).resolve() for argument in sys.argv[1:])
table = sets.whole("un-five", data)
table = table.take(np.random.default_rng(0).permutation(len(table)))
write_table(work / "labels.parquet", table[:1667])
write_table(work / "pool.parquet", table[1667:].select(["text"]))
(work / "quadclass.toml").write_text(f"""\
metric = "macro_f1"
labels = {{ file = "labels.parquet", columns = ["QuadClass"] }}
pool = ["pool.parquet"]
protocol = {{ kind = "rounds", runs = 3 }}
propagate = {{ max_articles = 1500 }}
pairs = [["TF-IDF", "frozen SVM"], ["TF-IDF", "DistilmBERT"], ["DistilmBERT", "pre-trained"], ["pre-trained", "pre-trained, propagated"]]
arms = [
    {{ name = "TF-IDF", kind = "tfidf" }},
    {{ name = "frozen SVM", kind = "svm", base = "{DISTILMBERT}" }},
    {{ name = "DistilmBERT", base = "{DISTILMBERT}", train = {{ epochs = 2 }} }},
    {{ name = "pre-trained", base = "{encoder}", train = {{ epochs = 2 }} }},
    {{ name = "pre-trained, propagated", base = "{encoder}", propagate = true, train = {{ epochs = 2 }} }},
]
""")
