"""The public labelled sets, split and written as confliflow reads them."""

import random
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from confliflow.settings import LabelSettings
from confliflow.stories.sides import deal_sides
from confliflow.tables import read_table, texts_of, write_table
from confliflow.tagged.read import read_sentences
from confliflow.tagged.sentence import Sentence
from confliflow.tagged.write import sentence_table

SIDES = {"train": 0.6, "dev": 0.2, "test": 0.2}
QUAD = ("MatConf", "MatCoop", "VerConf", "VerCoop")
CRIMES = ("drugs", "corruption", "enforcement", "homicides", "economic", "resources", "mobility")
COLUMNS = {
    "un-binary": ("Relevant",),
    "un-five": ("QuadClass",),
    "un-multi": QUAD,
    "awsd": ("who", "what", "where"),
    "insightcrime": CRIMES,
}
PUBLISHED = {
    "minion-es": "minion/es-minion/{}.json",
    "weibo": "weibo_ner_zh/weiboNER_2nd_conll.{}",
    "arabic": "arabic_ner/{}.txt",
}
UN_FILES = {
    "un-binary": "binary_complete",
    "un-five": "quad_multiclass",
    "un-multi": "quad_multilabel",
}


def whole(name: str, data: Path, language: str = "es") -> pa.Table:
    if name == "awsd":
        return read_table(data / "awsd/awsd_components.jsonl")
    path = data / f"un_quadclass/{language}_annotations_{UN_FILES[name]}.tsv"
    table = read_table(path, [language]).rename_columns({language: "text"})
    if name == "un-multi":  # its all-zero rows are known to be wrong
        table = table.filter(["1" in [row[label] for label in QUAD] for row in table.to_pylist()])
    return table


def split(name: str, data: Path, work: Path) -> dict[str, Path]:
    """InSight Crime keeps its published split. The others are dealt 60/20/20, story by story."""
    paths = {side: work / f"{name}.{side}.jsonl" for side in SIDES}
    if paths["test"].exists():
        return paths
    if name == "insightcrime":
        for side, path in paths.items():
            table = read_table(data / f"insightcrime_en/{side}.tsv", ["1"])
            write_table(path, table.rename_columns(["text", *CRIMES]))
        return paths
    table = whole(name, data)
    sides = deal_sides(texts_of(table), SIDES, {})
    for side, path in paths.items():
        write_table(path, table.filter([each == side for each in sides]))
    return paths


def tagged_split(name: str, data: Path, work: Path) -> dict[str, Path]:
    """`mx-news` is dealt by sentence, as in the thesis, and `mx-distinct` by story."""
    if name in PUBLISHED:
        return {side: data / PUBLISHED[name].format(side) for side in SIDES}
    paths = {side: work / f"{name}.{side}.jsonl" for side in SIDES}
    if not paths["test"].exists():
        for side, rows in (_minion(data) if name == "minion" else _mx_news(name, data)).items():
            write_table(paths[side], sentence_table(rows))
    return paths


def _mx_news(name: str, data: Path) -> dict[str, list[Sentence]]:
    rows = [row for row in read_sentences(data / "mx_news", LabelSettings()) if row]
    if name == "mx-distinct":
        rows = list({row.text: row for row in rows}.values())
        sides = deal_sides([row.text for row in rows], SIDES, {})
    else:
        sides = [("train", "train", "train", "dev", "test")[n % 5] for n in range(len(rows))]
        random.Random(0).shuffle(sides)
    return {
        side: [row for row, own in zip(rows, sides, strict=True) if own == side] for side in SIDES
    }


def _minion(data: Path) -> dict[str, list[Sentence]]:
    """600 training and 150 dev passages a language. English has only a dev and a test file."""
    parts: dict[str, list[Sentence]] = {side: [] for side in SIDES}
    for code in ("es", "pt", "en"):

        def read(side: str, code: str = code) -> list[Sentence]:
            rows = read_sentences(data / f"minion/{code}-minion/{side}.json", LabelSettings())
            return [replace(row, language=code) for row in random.Random(0).sample(rows, len(rows))]

        dev = read("dev")
        parts["train"] += (dev[150:] if code == "en" else read("train"))[:600]
        parts["dev"] += dev[:150]
        parts["test"] += read("test")
    return parts
