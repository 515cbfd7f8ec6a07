"""An experiment's results as tables: Markdown, LaTeX, CSV and JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from confliflow.evaluation.comparison import METRICS
from confliflow.evaluation.scored import GROUPINGS
from confliflow.files import atomic_file, write_json
from confliflow.markdown import escaped, markdown_table
from confliflow.tables import write_table

LEVEL = 0.05
HEADINGS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "match_ratio": "Match ratio",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "identification_f1": "Identification F1",
}
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # at the start of a row, \\ would read them
}


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        table = markdown_table(self.header, self.rows, numeric=True)
        return f"{escaped(self.caption)}\n\n{table}\n"

    def latex(self) -> str:
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        return "\n".join(
            [
                r"\begin{table}\centering\small",
                rf"\caption{{{_latex(self.caption)}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% needs graphicx",
                rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}\hline",
                head + r" \hline",
                *body,
                r"\hline\end{tabular}}",
                r"\end{table}",
                "",
            ]
        )


def write_results(results: Mapping[str, Any], out: Path) -> None:
    write_json(out / "results.json", results)
    for name, render in {"tables.md": Table.markdown, "tables.tex": Table.latex}.items():
        with atomic_file(out / name) as path:
            path.write_text("\n".join(map(render, tables_of(results))), "utf-8")
    write_table(out / "scores.csv", pa.Table.from_pylist(list(_long_form(results))))
    differences = [
        {name: cell for name, cell in row.items() if name != "interval"} | _bounds(row["interval"])
        for row in results["differences"]
    ]
    write_table(out / "differences.csv", pa.Table.from_pylist(differences))


def tables_of(results: Mapping[str, Any]) -> list[Table]:
    """The headline and the differences come first."""
    arms, metric = results["arms"], HEADINGS[results["metric"]]
    *others, headline = next(iter(arms.values()))["components"]
    tables = [_scores(results, headline), _differences(results)]
    tables += [_scores(results, part) for part in others]
    names = {
        name: f"{name} ({'+'.join(arm['languages'])})" if arm["languages"] else name
        for name, arm in arms.items()
    }
    tested = sorted({code for arm in arms.values() for code in arm["language"]})
    rows = [[names[n], *(_number(a["language"].get(c)) for c in tested)] for n, a in arms.items()]
    caption = f"{metric} by the languages of training (rows) and of test (columns)."
    tables.append(Table(caption, ["Arm", *tested], rows if tested else []))
    for grouping in ("outlet", "year"):
        tables.append(_by_key(metric, grouping, {n: arm[grouping] for n, arm in arms.items()}))
    labels = {name: arm["components"][headline]["labels"] for name, arm in arms.items()}
    return [table for table in (*tables, _by_key("F1", "label", labels)) if table.rows]


def _scores(results: Mapping[str, Any], part: str) -> Table:
    scores = {name: arm["components"][part] for name, arm in results["arms"].items()}
    metrics = [name for name in HEADINGS if name in next(iter(scores.values()))]
    return Table(
        f"{results['title']}, {part}: means of {results['runs']} runs ({results['protocol']}).",
        [
            "Arm",
            *map(HEADINGS.__getitem__, metrics),
            f"95% interval of {HEADINGS[results['metric']]}",
        ],
        [
            [name, *(_number(own[metric]) for metric in metrics), _range(own["interval"])]
            for name, own in scores.items()
        ],
    )


def _differences(results: Mapping[str, Any]) -> Table:
    def verdict(row: Mapping[str, Any]) -> str:
        if row["p_holm"] is None or row["p_holm"] >= LEVEL:
            return "cannot tell"
        return "better" if row["difference"] > 0 else "worse"

    caveat = " One seed says nothing of the luck of training." * (results["runs"] == 1)
    return Table(
        f"Paired differences in {HEADINGS[results['metric']]}, by the {results['test']}. The "
        "verdict follows Holm's adjusted p. The uncorrected t-test is the 3M paper's, and "
        f"finds differences too readily.{caveat}",
        [
            "Arm",
            "Against",
            "Difference",
            "95% interval",
            "p (Holm)",
            "Verdict",
            "p (uncorrected t-test)",
        ],
        [
            [
                row["arm"],
                row["against"],
                _number(row["difference"], "+"),
                _range(row["interval"], "+"),
                _number(row["p_holm"]),
                verdict(row),
                _number(row["p_uncorrected_t_test"]),
            ]
            for row in results["differences"]
        ],
    )


def _by_key(metric: str, what: str, arms: Mapping[str, Mapping[str, float | None]]) -> Table:
    keys = sorted({key for own in arms.values() for key in own})
    rows = [[key, *(_number(own.get(key)) for own in arms.values())] for key in keys]
    return Table(f"{metric} by {what}.", [what.capitalize(), *arms], rows)


def _long_form(results: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    names = ("arm", "component", "by", "group", "metric", "mean")
    for name, arm in results["arms"].items():
        for part, scores in arm["components"].items():
            for metric in METRICS:
                interval = scores["interval"] if metric == results["metric"] else None
                cells = (name, part, None, None, metric, scores[metric])
                yield dict(zip(names, cells, strict=True)) | _bounds(interval)
            for label, f1 in scores["labels"].items():
                yield dict(zip(names, (name, part, "label", label, "f1", f1), strict=True))
        for by in GROUPINGS:
            for group, value in arm[by].items():
                yield dict(
                    zip(names, (name, part, by, group, results["metric"], value), strict=True)
                )


def _bounds(interval: Sequence[float] | None) -> dict[str, float | None]:
    return dict(zip(("low", "high"), interval or (None, None), strict=True))


def _number(value: float | None, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}.3f}"


def _range(interval: Sequence[float] | None, sign: str = "") -> str:
    return " to ".join(_number(bound, sign) for bound in interval) if interval else "–"


def _latex(text: str) -> str:
    return "".join(LATEX.get(sign, sign) for sign in " ".join(text.split()))
