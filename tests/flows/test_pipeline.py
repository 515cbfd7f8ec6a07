import json
import shutil
import signal

import httpx
import pytest

from confliflow import run
from confliflow.demo.site import OUTLETS, serve_site
from confliflow.flows.sharded import shards_of
from confliflow.flows.stages import REJECTS, ROWS
from confliflow.tables import read_table
from tests.kit import command, killed_before_renaming, load, save

pytestmark = pytest.mark.usefixtures("prefect")

CODING = {"evaluate", "predict", "coded", "drift", "events", "panel", "report"}


def rebuilt(project):
    return {
        name for name, made in run(project).artifacts.items() if not all(a.cached for a in made)
    }


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def sealed(project, side):
    sides = json.loads((project / "sealed.json").read_text())["sides"]
    return [text for text in sides if sides[text] == side]


def sources(address):
    return "".join(
        f'[[sources]]\nurl = "{address}{path}"\nname = "{name}"\n' for name, _, path in OUTLETS
    )


def test_a_change_rebuilds_just_what_depends_on_it(make_project, tmp_path):
    project = make_project('files = ["articles.csv"]\n[filter]\nirrelevant = "irrelevant.txt"')
    settings = project / "confliflow.toml"
    (project / "irrelevant.txt").write_text("ajedrez\n")
    training = {"split", "guard", "pretrain", "propagate", "train", "gate"}
    assert rebuilt(project) == {"clean", "filter", "corpus", *training, *CODING}
    assert rebuilt(project) == set()
    assert rebuilt(shutil.copytree(project, tmp_path / "moved" / "project")) == set()

    edit(settings, "epochs = 1", "epochs = 2")
    assert rebuilt(project) == {"train", "gate"}

    def relabel(side):
        rows = load(project / "labels.csv")
        row = next(row for row in rows if row["text"] in sealed(project, side))
        row["who"] = '["cartel", "gang", "guerrilla"]'
        save(project / "labels.csv", rows)

    relabel("test")
    assert rebuilt(project) == {"split", "evaluate", "report"}
    relabel("train")
    assert rebuilt(project) == {"split", "propagate", "train", "gate"}

    save(
        project / "articles.csv",
        [*load(project / "articles.csv"), {"text": "Un gol en el estadio."}],
    )
    assert rebuilt(project) == {"clean", "filter", "report"}

    (project / "irrelevant.txt").write_text("ajedrez\ndamas\n")
    assert rebuilt(project) == {"filter"}
    (project / "irrelevant.txt").write_text("policía\npolice\n")
    assert rebuilt(project) == {"filter", "corpus", *CODING} - {"evaluate"}


def test_a_near_copy_of_a_test_article_reaches_no_training(make_project):
    project = make_project()
    run(project)
    planted = (
        "Bogotá, EFE. " + max(sealed(project, "test"), key=len).upper() + " Hubo un homicidio."
    )
    save(project / "articles.csv", [*load(project / "articles.csv"), {"text": planted}])
    done = {name: made[0] for name, made in run(project, force=True).artifacts.items()}

    def holds_it(path):
        return planted in [row["text"] for row in load(path)]

    assert holds_it(done["corpus"] / ROWS) and holds_it(done["guard"] / REJECTS)
    assert not holds_it(done["guard"] / ROWS) and not holds_it(done["propagate"] / ROWS)
    assert done["pretrain"].cached and done["propagate"].cached
    assert holds_it(project / "output" / "coded.csv")


def test_rows_add_up_from_the_site_to_the_coded_table(make_project):
    with serve_site() as address:
        project = make_project(sources(address))
        done = run(project)
        assert rebuilt(project) == {"crawl"}
    tally = {name: done.tally(name) for name in done.artifacts}
    assert tally["crawl"].rejected == {"disallowed by robots.txt": 3}
    chain = [
        ("crawl", "extract"),
        ("extract", "clean"),
        ("clean", "filter"),
        ("filter", "guard"),
        ("guard", "pretrain"),
        ("filter", "predict"),
    ]
    assert all(tally[earlier].rows_out == tally[later].rows_in for earlier, later in chain)
    assert tally["propagate"].rows_in == tally["guard"].rows_out + tally["split"].figures["train"]
    assert tally["train"].rows_in == tally["propagate"].rows_out
    for name in ("extract", "clean", "filter", "guard"):
        made = done.artifacts[name]
        kept = read_table(shards_of(*made) if name == "clean" else [a / ROWS for a in made])
        dropped = read_table([a / REJECTS for a in made])
        assert (len(kept), len(kept) + len(dropped)) == (tally[name].rows_out, tally[name].rows_in)
        assert dropped["reason"].null_count == 0
    coded = load(project / "output" / "coded.csv")
    assert len(coded) == tally["filter"].rows_out == 130
    assert {row["section"] for row in coded} == {"policiaca", "policia", "crime"}
    assert len({row["story"] for row in coded}) == 120


def test_after_kill_9_in_every_stage_the_rows_are_the_same(make_project):
    stages = [
        "extract",
        "clean",
        "filter",
        "split",
        "guard",
        "pretrain",
        "propagate",
        "train",
    ]
    with serve_site() as address:
        whole, killed = (make_project(sources(address), name) for name in ("whole", "killed"))
        run(whole)
        places = [f"/store/{stage}/" for stage in stages]
        places += ["/coder/log.json", "/store/evaluate/", "/store/code/", "/store/report/"]
        for place in [*places, "/output/coded.csv"]:
            result = command("run", killed, code=killed_before_renaming(place))
            assert result.returncode == -signal.SIGKILL, place
            assert not (killed / "output" / "coded.csv").exists()
        run(killed)
    rows = [
        [row | {"fetched_at": None} for row in load(p / "output" / "coded.csv")]
        for p in (whole, killed)
    ]
    assert rows[0] == rows[1]


def test_prefect_has_a_task_for_each_stage_and_a_password(make_project, prefect):
    import time

    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.client.schemas.sorting import FlowRunSort

    project = make_project()
    run(project, "clean")
    run(project, "filter")
    with get_client(sync_client=True) as client:
        (last,) = client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)
        for _ in range(100):  # task runs are recorded in the background
            tasks = client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [last.id]}))
            if len(tasks) == 4 and all(task.state.is_final() for task in tasks):
                break
            time.sleep(0.2)
    assert {task.name: task.state_name for task in tasks} == {
        "clean": "Cached",
        "filter": "Completed",
        "filter 1 of 1": "Completed",
        "corpus": "Completed",
    }
    assert httpx.post(f"{prefect}/flow_runs/filter", trust_env=False).status_code == 401
