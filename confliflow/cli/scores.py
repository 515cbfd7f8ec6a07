"""Commands that measure."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import confliflow
from confliflow.cli.options import AsJson, CodebookFile, LabelColumns, TextColumn
from confliflow.settings import LabelSettings

app = Typer()

SCORES = ("accuracy", "precision", "recall", "f1", "match_ratio", "micro_f1", "macro_f1", "rows")
AGREEMENT = ("cohen_kappa", "fleiss_kappa", "exact_match", "disputed", "rows")


@app.command()
def score(
    gold: Path,
    predicted: Path,
    label: LabelColumns = None,
    codebook: CodebookFile = None,
    strict: Annotated[
        bool, Option("--strict", help="Drop spans whose tags are ill-formed.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score predictions against gold labels."""
    scores = confliflow.score(gold, predicted, label or (), codebook=codebook, strict=strict)
    rows, notes = {}, []
    for name, of in scores.items():
        rows[name] = of
        if "mode" in of:
            rows["  identification"] = of["identification"]
            rows |= {f"  {key}": own for key, own in (of["languages"] | of["labels"]).items()}
            notes.append(f"Spans were read in {of['mode']} mode.")
        elif of["rows_skipped"]:
            notes.append(f"{name}: {of['rows_skipped']} rows skipped: empty on both sides")
    print(_json(scores) if as_json else "\n".join([_table(rows, SCORES), *notes]))


@app.command()
def agree(
    files: Annotated[list[Path], Argument(metavar="LABELS...", help="A table for each coder.")],
    label: LabelColumns = None,
    text: TextColumn = "text",
    codebook: CodebookFile = None,
    coder: Annotated[str, Option(metavar="COL", help="In one file, who coded.")] = "annotator",
    out: Annotated[Path | None, Option("--out", "-o", help="For the majority's labels.")] = None,
    disputes: Annotated[Path | None, Option(help="For the rows on which coders differ.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how far coders agree, and take their majority vote."""
    columns = LabelSettings(tuple(label or ()), text, codebook)
    results = confliflow.agree(files, columns, coder=coder, out=out, disputes=disputes)
    rows: dict[str, Any] = {}
    for name, of in results.items():
        rows |= {name: of} | {f"  {name}: {label}": own for label, own in of["labels"].items()}
    print(_json(results) if as_json else _table(rows, AGREEMENT))


@app.command()
def compare(
    file: Annotated[Path, Argument(metavar="EXPERIMENT", help="A TOML file that lists the arms.")],
    out: Annotated[Path | None, Option("--out", "-o", help="Default: NAME-results.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the time.")] = False,
) -> None:
    """Compare models on the same splits. Cells that have run before are not run again."""
    from confliflow.evaluation.comparison_tables import tables_of
    from confliflow.flows.compare import results_folder

    results = confliflow.compare(file, out, dry_run=dry_run)
    if not dry_run:
        print(*(table.markdown() for table in tables_of(results)[:2]), sep="\n")
        print(f"All tables: {results_folder(file, out)}")


def _json(figures: Mapping[str, Any]) -> str:
    return json.dumps(figures, indent=2, ensure_ascii=False)


def _table(rows: Mapping[str, Mapping[str, Any]], figures: Sequence[str]) -> str:
    def cell(value: object) -> str:
        return f"{value:.3f}" if isinstance(value, float) else "-" if value is None else str(value)

    width = max(map(len, rows))
    lines = [
        ("", figures),
        *((name, [of.get(f, "") for f in figures]) for name, of in rows.items()),
    ]
    return "\n".join(
        (name.ljust(width) + "".join(f"{cell(value):>13}" for value in values)).rstrip()
        for name, values in lines
    )
