"""The model beside the baseline on the sealed test rows, with intervals."""

from functools import partial
from pathlib import Path
from typing import Any

from confliflow.evaluation.scored import GROUPINGS, read_scored, value_of
from confliflow.evaluation.statistics import percentile_interval, resampled
from confliflow.files import write_json
from confliflow.tally import Tally

FORMAT = 1


def evaluate(test: Path, model: Path, baseline: Path, columns: tuple[str, ...], out: Path) -> Tally:
    """Score two files of predictions, by component and over all components pooled."""
    systems = {
        "model": read_scored(test, model, columns),
        "baseline": read_scored(test, baseline, columns),
    }
    stories = systems["model"].stories
    scores: dict[str, dict[str, Any]] = {}
    for part in systems["model"].parts:
        samples = {
            system: resampled(scored.parts[part].counts, stories, partial(value_of, metric="f1"))
            for system, scored in systems.items()
        }
        scores[part] = {
            system: scored.scores(part) | {"f1_interval": percentile_interval(samples[system])}
            for system, scored in systems.items()
        }
        difference = samples["model"] - samples["baseline"]
        scores[part]["difference_interval"] = percentile_interval(difference)
    groups = {
        grouping: {
            group: {"f1": own["f1"], "rows": own["rows"]}
            for group, own in systems["model"].by_group(grouping).items()
        }
        for grouping in GROUPINGS
    }
    about = {"format": FORMAT, "stories": int(stories.max()) + 1}
    write_json(out, about | {"components": scores, "groups": groups})
    overall = list(scores.values())[-1]
    figures = {f"{system}_f1": overall[system]["f1"] for system in systems}
    return Tally(len(stories), len(stories), figures=figures)
