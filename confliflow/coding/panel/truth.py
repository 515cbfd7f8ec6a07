"""The true labels in an audit, spelt as the coded table spells them."""

from dataclasses import replace

import numpy as np

from confliflow.coding.columns import LabelColumn, read_label_column
from confliflow.coding.panel.audit import PROBABILITIES, WEIGHTS, Audit
from confliflow.coding.panel.sample import KEYS, ROW
from confliflow.errors import ConfliflowError, suggest
from confliflow.progress import log
from confliflow.tables import find_column
from confliflow.words import spelling_key

NO_LABEL = ("none", "ninguno", "ninguna", "nenhum", "nenhuma")
TRUE = ("true", "truth", "gold", "actual")
# A model is seldom right in this many rows running.
TOO_MANY_AGREE = 100


def true_labels(
    audit: Audit, counted: LabelColumn, is_only: bool, named: str | None
) -> LabelColumn:
    own = _column(audit, counted.name, is_only, named)
    truth = read_label_column(audit.table, own, audit.path, flags=counted.is_flag)
    where = f"{audit.path}: {own!r}"
    if not truth.is_coded.any():
        raise ConfliflowError(f"{where} is blank. Fill in the true labels first.")
    if counted.is_flag and not truth.is_flag:
        raise ConfliflowError(f"{where} must hold 0 or 1, as {counted.name!r} does.")
    spelt = dict.fromkeys(NO_LABEL) | {spelling_key(label): label for label in counted.labels}
    spelt |= {spelling_key(own): counted.name} if counted.is_flag else {}
    cells = [
        cell and tuple(filter(None, (spelt.get(spelling_key(label), label) for label in cell)))
        for cell in truth.cells
    ]
    truth = replace(truth, name=counted.name, cells=cells)
    _check_blanks(truth, counted, where)
    if new := sorted(set(truth.labels) - set(counted.labels)):
        if len(new) == len(truth.labels) and counted.labels:
            hint = suggest(new[0], counted.labels)
            raise ConfliflowError(f"{where} has {new[0]!r}, and no label of the model's. {hint}")
        log.warning("%s has labels that the model never gave: %s.", where, ", ".join(new[:10]))
    agrees = (truth[number] == counted[row] for number, row in enumerate(audit.rows))
    if len(audit.rows) >= TOO_MANY_AGREE and all(agrees):
        log.warning("%s agrees with the model in every row. If it is a copy, set --truth.", where)
    return truth


def _column(audit: Audit, name: str, is_only: bool, named: str | None) -> str:
    """`true_what` comes before `what`, which beside it would be the model's answer."""
    names = audit.table.column_names
    spellings = [each for word in TRUE for each in (f"{word}_{name}", f"{name}_{word}")]
    usual = [*TRUE, "true_label", "gold_label", name, "label"] if is_only else [name]
    others = [n for n in names if n.lower() not in (*KEYS, ROW, *PROBABILITIES, *WEIGHTS)]
    wanted = [named] if named else [*spellings, *usual, *others * (is_only and len(others) == 1)]
    if found := next(filter(None, (find_column(each, names) for each in wanted)), None):
        return found
    raise ConfliflowError(
        f"{audit.path} has no column {named or name!r} for the true labels (--truth). "
        f"{suggest(named or name, names)}"
    )


def _check_blanks(truth: LabelColumn, counted: LabelColumn, where: str) -> None:
    """Blanks that were meant as "none" would leave only the true rows, and inflate every count."""
    if truth.is_coded.all():
        return
    if () in counted.cells and () not in truth.cells:
        none = "0" if counted.is_flag else "none"
        raise ConfliflowError(
            f"{where} is blank in row {np.argmin(truth.is_coded) + 1} and never says {none}. "
            f"A blank means not audited: write {none} where no label applies."
        )
    blank = (~truth.is_coded).sum()
    log.warning("%s is blank in %d rows, which are taken to be missing at random.", where, blank)
