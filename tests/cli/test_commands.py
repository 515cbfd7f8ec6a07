import json
import subprocess
import sys

import pytest

from confliflow.demo.site import serve_site
from tests.kit import command, load

NO_HEAVY_IMPORTS = "import sys; sys.modules.update(torch=None, prefect=None)"


def test_each_stage_runs_alone_on_plain_files(tiny, briefs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, code="import sys; sys.modules['prefect'] = None"):
        result = command(*line.split(), code=code)
        assert result.returncode == 0, result.stderr
        return result.stdout

    with serve_site() as address:
        run(f"crawl {address}/folha/feed.xml -o a.jsonl --state pages --delay 0", NO_HEAVY_IMPORTS)
    run("extract pages -o b.csv --timezone America/Sao_Paulo", NO_HEAVY_IMPORTS)
    run("clean a.jsonl b.csv -o clean.parquet", NO_HEAVY_IMPORTS)
    run("filter clean.parquet -o corpus.csv --rejects rest.csv", NO_HEAVY_IMPORTS)
    assert (len(load("corpus.csv")), len(load("rest.csv"))) == (40, 10)
    run(f"pretrain corpus.csv -o encoder --base {tiny} --steps 2 --batch-tokens 256 --length 32")
    run(
        f"propagate {briefs} --corpus corpus.csv rest.csv --label who what --base encoder -o more.csv"
    )
    run("train more.csv -o model --label who --label what --base encoder --epochs 1 --seed 1")
    run(f"predict model {briefs} -o coded.csv")
    scores = json.loads(run(f"score {briefs} coded.csv --label who what --json", NO_HEAVY_IMPORTS))
    assert [of["rows"] for of in scores.values()] == [120, 120]
    run("sample corpus.csv -n 5 --model model --base encoder -o next.csv")
    assert sorted(row["picked_for"] for row in load("next.csv")) == ["random"] + ["uncertainty"] * 4
    run("predict model corpus.csv -o corpus-coded.xlsx")
    run("sample corpus-coded.xlsx --audit -n 5 -o audit.csv", NO_HEAVY_IMPORTS)
    assert [row["what"] for row in load("audit.csv")] == [None] * 5


def test_help_imports_neither_torch_nor_prefect():
    assert "pretrain" in command("--help", code=NO_HEAVY_IMPORTS).stdout


def test_model_code_needs_none_of_the_other_libraries():
    absent = ["prefect", "scrapy", "pydantic", "bs4", "ftfy", "lxml", "resiliparse", "matplotlib"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent}))\nfrom confliflow import pretrain, propagate, train, predict"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clean nowhere.csv -o out.csv", "nowhere.csv: no such file or folder"),
        ("filter {briefs} -o out.xls", "name an output file ending in"),
        ("filter {briefs} -o out.csv --text body", "has no column 'body'"),
        ("crawl ftp://a.test -o out.csv", "not an http:// or https:// address"),
        ("train {briefs} -o model --base nobody/nothing", "Unknown model 'nobody/nothing'"),
        ("predict nowhere {briefs} -o out.csv", "nowhere is not a trained model"),
    ],
)
def test_an_error_is_short_and_leaves_nothing_behind(line, message, briefs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = command(*line.format(briefs=briefs).split())
    assert result.returncode == 1
    assert message in result.stderr and len(result.stderr.splitlines()) <= 2
    assert not list(tmp_path.iterdir())
