"""Story grouping on planted copies and template briefs, beside datatrove's MinHash.

python benchmarks/stories.py CLEANED [--seed N] [--peer PYTHON]

PYTHON is an interpreter that has datatrove and spaCy.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyarrow as pa

from confliflow.articles import first_copies
from confliflow.tables import column, read_table, texts_of, write_table

TOWNS = [
    "Celaya",
    "Irapuato",
    "Uruapan",
    "Tumaco",
    "Choloma",
    "San Pedro Sula",
    "Fresnillo",
    "Cúcuta",
    "La Ceiba",
    "Zamora",
    "Arauca",
    "Reynosa",
    "Guaymas",
    "Tecate",
    "Apatzingán",
    "Santa Ana",
    "Soacha",
    "Iguala",
    "Colima",
    "Taxco",
]
TOLLS = [
    "dos",
    "tres",
    "cuatro",
    "cinco",
    "seis",
    "siete",
    "ocho",
    "nueve",
    "diez",
    *map(str, range(11, 22)),
]
TEMPLATES = (
    "Un grupo armado asesinó a {toll} personas la noche del lunes en un bar de {town}, informó la fiscalía. Los agresores huyeron en dos camionetas y hasta ahora no hay detenidos. Los peritos recogieron casquillos y los cuerpos fueron llevados al servicio forense.",
    "{town}. La policía rescató ayer a {toll} migrantes que permanecían encerrados en una bodega a las afueras de la ciudad. Según el parte oficial, una llamada anónima alertó a los agentes. Las víctimas recibieron atención médica y quedaron bajo resguardo de las autoridades migratorias, que abrieron una carpeta de investigación por trata de personas.",
    "A polícia prendeu {toll} suspeitos de tráfico nesta terça-feira em {town}. Segundo a delegacia, o grupo vendia drogas perto de uma escola e era investigado havia meses. Foram apreendidos celulares, dinheiro e munição.",
)


def edited(text: str, dice: random.Random) -> str:
    """A copy as another outlet might print it: a credit, cuts, and up to 5% of words changed."""
    words = text.split(" ")
    if len(words) > 100 and dice.random() < 0.5:
        words = words[: int(len(words) * dice.uniform(0.7, 1))]
    for _ in range(int(len(words) * dice.uniform(0, 0.05))):
        place = dice.randrange(len(words))
        word = words[place]
        if word.islower() and word not in TOLLS:
            words[place : place + 1] = dice.choice(
                [[], [word, "también"], [dice.choice(words).lower()], [word[:-1]]]
            )
    return (
        dice.choice(["", "Redacción\n", "EFE\n"])
        + " ".join(words)
        + dice.choice(["", "\nCon información de agencias."])
    )


def planted(articles: list[str], seed: int) -> list[dict[str, str]]:
    dice = random.Random(seed)
    originals = [("articles", text) for text in articles]
    for template in TEMPLATES:
        facts = zip(dice.sample(TOWNS, len(TOWNS)), dice.sample(TOLLS, len(TOLLS)), strict=True)
        originals += [("briefs", template.format(town=town, toll=toll)) for town, toll in facts]
    rows = []
    for number, (kind, text) in enumerate(originals):
        copies = dice.choice((1, 2, 3)) if kind == "briefs" or dice.random() < 0.2 else 0
        rows += [
            {"text": each, "kind": kind, "truth": str(number)}
            for each in (text, *(edited(text, dice) for _ in range(copies)))
        ]
    dice.shuffle(rows)
    return [
        row | {"id": str(number), "news_outlet": str(number)} for number, row in enumerate(rows)
    ]


def report(name: str, seconds: float, rows: list[dict[str, str]], groups: list[object]) -> None:
    def pairs(keys: list[object]) -> int:
        return sum(size * (size - 1) // 2 for size in Counter(keys).values())

    for kind in ("articles", "briefs"):
        both = [
            (row["truth"], group)
            for row, group in zip(rows, groups, strict=True)
            if row["kind"] == kind
        ]
        truth, found = zip(*both, strict=True)
        print(
            f"{name:11}{seconds:6.1f} s {kind:9} precision {pairs(both) / max(pairs(found), 1):.3f} recall {pairs(both) / pairs(truth):.3f} of {pairs(truth):,} pairs"
        )


def timed(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cleaned", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peer")
    args = parser.parse_args()
    table = read_table(args.cleaned)
    rows = planted(texts_of(table.filter(list(first_copies(table, set())))), args.seed)
    print(f"{len(rows):,} texts")
    with tempfile.TemporaryDirectory() as name:
        folder, cores = Path(name), os.cpu_count() or 1
        for core in range(cores):
            write_table(folder / "in" / f"{core:03}.jsonl", pa.Table.from_pylist(rows[core::cores]))
        seconds = timed(
            sys.executable,
            "-m",
            "confliflow",
            "clean",
            folder / "in",
            "-o",
            folder / "ours.parquet",
        )
        ours = read_table(folder / "ours.parquet")
        story = dict(zip(column(ours, "id"), column(ours, "story"), strict=True))
        report("confliflow", seconds, rows, [story[row["id"]] for row in rows])
        if args.peer:
            seconds = timed(
                args.peer, Path(__file__).parent / "peers" / "datatrove_minhash.py", folder
            )
            cluster = json.loads((folder / "clusters.json").read_text())
            report("datatrove", seconds, rows, [cluster.get(row["id"], row["id"]) for row in rows])


if __name__ == "__main__":
    main()
