import json
import shutil

import pytest

from confliflow import ConfliflowError, run
from confliflow.demo.writer import labelled_briefs
from confliflow.garbage import collect_garbage
from confliflow.project import load_project
from confliflow.status import status
from tests.kit import Webhook, build_encoder, command, load, save

pytestmark = pytest.mark.usefixtures("prefect")

NO_HEAVY_IMPORTS = "import sys; sys.modules.update(torch=None, prefect=None, pyarrow=None)"


def add_articles(project, count, seed):
    more = [{"text": row["text"]} for row in labelled_briefs(count, seed)]
    save(project / "articles.csv", load(project / "articles.csv") + more)


def append(project, text):
    with (project / "confliflow.toml").open("a") as file:
        file.write(text)


def published_by(project):
    return {row["model_id"] for row in load(project / "output" / "coded.csv")}


def test_new_text_is_coded_alone_until_there_is_enough_to_retrain(make_project):
    project = make_project()
    append(project, "[retrain]\nmin_new_stories = 40\n[compute]\nshard_rows = 8\n")
    before = run(project).artifacts["predict"]
    add_articles(project, 30, seed=6)
    done = run(project)
    assert "train" not in done.artifacts
    assert done.outcome.notes[0].startswith("Not retraining the coder: 0 training labels and")
    assert done.outcome.notes[0].endswith("it takes 1 or 40.")
    assert done.outcome.notes[1].startswith("Drift since the champion was trained")
    assert sum(shard.cached for shard in done.artifacts["predict"]) >= len(before) - 1 > 1

    add_articles(project, 30, seed=7)
    reason, verdict = run(project, flow="retrain").outcome.notes[:2]
    assert reason.endswith("relevant stories are new.") and "and needs 30" in verdict
    assert "train" not in run(project, flow="retrain").artifacts


def test_promote_rollback_and_gc(make_project):
    project = make_project()
    run(project)
    (first,) = published_by(project)
    append(project, "seed = 1\n")
    run(project)
    assert published_by(project) == {first}

    assert command("promote", project, "--no-recode").returncode == 0
    assert "still the earlier model's" in command("status", project, code=NO_HEAVY_IMPORTS).stdout
    run(project, flow="daily")
    (second,) = published_by(project)
    assert second != first

    kept = [project / "labels.csv", project / "sealed.json", *project.glob("models/**/*")]
    assert command("gc", project, "--dry-run").stdout.startswith("Would free")
    run(project)
    assert collect_garbage(load_project(project)) > 0 == collect_garbage(load_project(project))
    assert all(path.exists() for path in kept) and not list(
        project.glob(".confliflow/store/train/*")
    )
    assert not run(project).outcome.seconds, "gc took something that the next run needed"

    shutil.rmtree(project / ".confliflow")
    assert command("rollback", project).stdout.startswith(f"The champion is now {first}.")
    assert published_by(project) == {first}
    state = json.loads(command("status", project, "--json", code=NO_HEAVY_IMPORTS).stdout)
    assert state["published"]["model"] == state["models"]["coder"]["champion"] == first


def test_a_champion_gets_no_credit_for_a_column_that_it_lacks(make_project):
    project = make_project()
    settings = project / "confliflow.toml"
    settings.write_text(
        settings.read_text().replace('"labels.csv"', '"labels.csv"\ncolumns = ["who"]')
    )
    append(project, "[gate]\nmin_stories = 10\n")
    save(project / "labels.csv", labelled_briefs(80))
    run(project)
    settings.write_text(settings.read_text().replace('["who"]', '["what"]'))
    run(project)
    assert load_project(project).registry().last_verdict().figures["champion"] == 0


def test_broken_labels_stop_retraining_but_not_coding(make_project):
    project = make_project()
    run(project)
    (project / "labels.csv").write_text('text,who\n"cut off')
    add_articles(project, 5, seed=6)
    with pytest.raises(ConfliflowError, match="stray quotation mark"):
        run(project, flow="retrain")
    assert run(project, flow="daily").tally("coded").rows_out > 40


def test_a_project_may_leave_out_pretraining(make_project, prefect, tiny, tmp_path):
    project = make_project()
    run(project)
    settings = (project / "confliflow.toml").read_text().replace("steps = 3", "steps = 0")
    headless = build_encoder("bert", tmp_path / "headless", head=False)
    (project / "confliflow.toml").write_text(settings.replace(tiny, headless))
    assert "pretrain" not in run(project).artifacts
    assert command("promote", project).returncode == 0
    assert not (project / "output/encoder").exists()
    assert "We fine-tuned headless" in (project / "output/report.html").read_text()


def test_max_articles_is_a_sample_of_the_whole_corpus(make_project):
    project = make_project()
    append(project, "[predict]\nmax_articles = 10\n[compute]\nshard_rows = 8\n")
    done = run(project)
    assert len(load(project / "output" / "coded.csv")) == done.tally("predict").rows_out == 10
    assert done.tally("predict").rows_in == done.tally("filter").rows_out


def test_a_failure_reaches_status_and_the_webhook_as_text(make_project):
    project = make_project('title = "<!channel>"\nfiles = ["articles.csv"]')
    (project / "articles.csv").write_text("text\nUn gol en el estadio.\n")
    with Webhook() as webhook:
        append(project, f'[alerts]\nwebhook = "{webhook.url}/secret"\n')
        with pytest.raises(ConfliflowError, match="kept none"):
            run(project)
    (post,) = webhook.posts
    assert post["kind"] == "failure" and post["text"].startswith("&lt;!channel&gt;: The full run")
    state = status(load_project(project))
    assert state["runs"]["full"]["error"] in post["message"] and "secret" not in json.dumps(state)
    assert state["runs"]["full"]["notes"] == ["The webhook did not take an alert (HTTP 404)."]
