import json
import shutil
from pathlib import Path

import pytest

from confliflow import ConfliflowError, compare
from confliflow.demo.writer import labelled_briefs
from confliflow.experiment import load_experiment
from tests.kit import command, load, save, tagged_rows

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
HOSTILE = r"a|b \input{x} 50% <b>"
FILE = """
corpus = ["corpus.csv"]
labels = {{ file = "labels.csv" }}
protocol = {{ runs = {runs} }}
pretrain = {{ steps = 2, batch_tokens = 128 }}
[[arms]]
name = '{name}'
kind = "tfidf"
[[arms]]
name = "all"
base = "{base}"
pretrain = true
propagate = true
train = {{ epochs = 1 }}
"""


def built(folder, stage):
    return sorted((folder / "study-results/.confliflow/store" / stage).glob("*/manifest.json"))


def test_arms_share_splits_and_only_new_cells_run(prefect, tiny, tmp_path):
    briefs = [
        row | {"language": "es" if n % 2 else "en", "outlet": HOSTILE}
        for n, row in enumerate(labelled_briefs(60))
    ]
    save(tmp_path / "labels.csv", briefs)
    reworded = (" ".join(row["text"].split()[::-1]) for row in labelled_briefs(30, seed=4))
    save(
        tmp_path / "corpus.csv",
        [{"text": text} for text in (*reworded, *(row["text"] for row in briefs))],
    )
    study = tmp_path / "study.toml"
    study.write_text(FILE.format(runs=2, name=HOSTILE, base=tiny))

    planned = compare(study, dry_run=True)
    assert [arm["new_cells"] for arm in planned.values()] == [2, 2]
    assert not built(tmp_path, "cell")
    results = compare(study)
    (guarded,) = built(tmp_path, "guard")
    assert not {row["text"] for row in load(guarded.with_name("rows.parquet"))} & {
        row["text"] for row in briefs
    }
    assert [len(built(tmp_path, stage)) for stage in ("deal", "pretrain", "propagate", "cell")] == [
        2,
        1,
        2,
        4,
    ]
    assert list(results["arms"]["all"]["components"]) == ["who", "what", "where", "all components"]
    assert list(results["arms"]["all"]["language"]) == ["en", "es"]
    (difference,) = results["differences"]
    f1 = [arm["components"]["all components"]["f1"] for arm in results["arms"].values()]
    assert difference["difference"] == pytest.approx(f1[1] - f1[0])
    assert difference["p_uncorrected_t_test"] < difference["p"] <= difference["p_holm"]

    out = tmp_path / "study-results"
    assert r"a\|b \\input{x} 50% \<b\>" in (out / "tables.md").read_text()
    assert (
        r"a\textbar{}b \textbackslash{}input\{x\} 50\% \textless{}b\textgreater{}"
        in (out / "tables.tex").read_text()
    )
    assert json.loads((out / "results.json").read_text())["test"] == "corrected resampled t-test"
    assert {row["by"] for row in load(out / "scores.csv")} == {None, "label", "language", "outlet"}

    study.write_text(FILE.format(runs=3, name="renamed", base=tiny))
    assert [arm["new_cells"] for arm in compare(study)["plan"].values()] == [1, 1]
    assert len(built(tmp_path, "cell")) == 6


def test_language_schemes_give_a_table_of_training_against_test_languages(prefect, tiny, tmp_path):
    save(tmp_path / "tags.jsonl", tagged_rows(90))
    (tmp_path / "study.toml").write_text(
        f"""labels = {{ file = "tags.jsonl" }}
        protocol = {{ kind = "seeds", runs = 2 }}
        arms = [{{ name = "words", kind = "commonest" }}, {{ name = "CRF", base = "{tiny}", train = {{ epochs = 1, scheme = "zero-shot" }} }}]"""
    )
    done = command("compare", tmp_path / "study.toml")
    assert "CRF: 2 new cells, about" in done.stderr
    assert "bootstrap over stories" in done.stdout
    tables = (tmp_path / "study-results/tables.md").read_text()
    assert "| Arm | en | es | pt |" in tables
    assert "| words | 1.000 | 1.000 | 1.000 |\n| CRF (en) |" in tables


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_papers_experiments_lack_only_their_data(example, tmp_path):
    assert len(load_experiment(example).arms) >= 7
    with pytest.raises(ConfliflowError, match="no such file"):
        compare(shutil.copy(example, tmp_path))


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ('name = "a", pretrian = true', "Did you mean 'pretrain'"),
        ('name = "a", pretrain = true', "needs a `corpus`"),
        ('name = "a", kind = "commonest"', "cannot learn from document labels"),
    ],
)
def test_a_mistake_is_found_before_any_work(arm, message, briefs, tmp_path):
    (tmp_path / "study.toml").write_text(f'labels = {{ file = "{briefs}" }}\narms = [{{ {arm} }}]')
    with pytest.raises(ConfliflowError, match=message):
        compare(tmp_path / "study.toml")
    assert not (tmp_path / "study-results").exists()
