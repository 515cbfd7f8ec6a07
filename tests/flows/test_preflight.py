import pytest

from confliflow.files import locked
from tests.kit import command


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "confliflow.toml",
            "epochs",
            "epohcs",
            "unknown setting 'train.epohcs'. Did you mean 'epochs'?",
        ),
        (
            "confliflow.toml",
            '"labels.csv"',
            '"labels.csv"\ncolumns = ["whom"]',
            "labels.csv has no column 'whom'",
        ),
        ("articles.csv", "title,text", "title,nota", "articles.csv has no column 'text'"),
        ("articles.csv", None, "title,text\nSin cuerpo,\n", "the corpus is empty"),
        ("confliflow.toml", 'files = ["articles.csv"]', "", "the corpus is empty"),
        ("confliflow.toml", "articles.csv", "notas/*.csv", "no file matches 'notas/*.csv'"),
        (
            "confliflow.toml",
            'base = "',
            'base = "nobody/nothing" # ',
            "Unknown model 'nobody/nothing'",
        ),
    ],
)
def test_a_mistake_gives_a_short_error_before_any_work(make_project, file, old, new, message):
    project = make_project()
    (project / file).write_text((project / file).read_text().replace(old, new) if old else new)
    heavy = "import sys; sys.modules.update(torch=None, prefect=None, scrapy=None)"
    result = command("run", project, code=heavy)
    assert result.returncode == 1
    assert message in result.stderr and len(result.stderr.splitlines()) <= 2
    assert not (project / ".confliflow" / "store").exists()


def test_a_filter_that_keeps_nothing_stops_the_run_before_training(make_project, prefect):
    project = make_project()
    (project / "articles.csv").write_text("text\nUn gol en el estadio.\n")
    result = command("run", project)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "the filter kept none of 1 articles" in result.stderr.splitlines()[-1]


def test_two_runs_of_a_project_never_overlap(make_project):
    project = make_project()
    with locked(project / ".confliflow"):
        assert "Another run is using" in command("run", project).stderr
