"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Tables = Annotated[list[Path], Argument(metavar="IN...", help="Tables, or folders of them.")]
LabelTable = Annotated[Path, Argument(metavar="LABELS", help="A table of texts and their labels.")]
OutTable = Annotated[Path, Option("--out", "-o", help="A .parquet, .jsonl, .csv or .xlsx file.")]
OutFolder = Annotated[Path, Option("--out", "-o", help="The folder to save the model in.")]
Rejects = Annotated[Path | None, Option(help="A table for the dropped rows and their reasons.")]
TextColumn = Annotated[str, Option(metavar="COL", help="The column that holds the text.")]
LabelColumns = Annotated[
    list[str] | None, Option("--label", metavar="COL", help="A label column. Repeat for several.")
]
CodebookFile = Annotated[Path | None, Option(help="A table of labels, aliases and groups.")]
Dev = Annotated[Path | None, Option(help="Picks the epoch and thresholds. Default: 15% of LABELS.")]
KeepCopies = Annotated[
    bool, Option("--keep-copies", help="Train on near-copies of dev rows, as some splits do.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, with figures by label.")]
Base = Annotated[str, Option(metavar="MODEL", help="A folder, or a name on Hugging Face.")]
Length = Annotated[int, Option(help="The most tokens in one window of a text.")]
MaxArticles = Annotated[int | None, Option(help="Take a random sample of this many rows.")]
TimeZone = Annotated[str | None, Option(metavar="TZ", help="Such as America/Mexico_City.")]
