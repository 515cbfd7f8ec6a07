"""One served project: first a bad week, then all else that is asked of a running server."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from confliflow.demo.writer import labelled_briefs
from confliflow.files import locked
from tests.flows.month import OUTLETS, month
from tests.flows.served import eventually, serving
from tests.kit import browser_page, command, still_running

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def week(tmp_path_factory, tiny):
    with month(tmp_path_factory.mktemp("served") / "week", tiny) as week:
        week.news = iter(
            row["text"] for row in labelled_briefs(200, seed=7) if len(row["text"]) > 90
        )
        week.next_day = lambda: week.publish(next(week.news) for _ in range(24))
        week.next_day()
        week.run("full")
        yield week


def test_a_week_of_mishaps_loses_nothing(week):
    week.is_down = week.is_redesigned = True
    week.next_day()
    week.kill_run()
    week.forbid_writing()
    week.kill_server()
    assert week.has_problem("Fallen: crawl failed") and week.has_problem("may have changed")

    week.add_labels()
    week.corrupt_labels()

    week.is_down = False
    week.mend_selectors()
    week.next_day()
    week.check_schedule_fires()
    assert len(week.alerts("outlet")) == 2 and len(week.status()["problems"]) == 1
    assert not any(why.startswith("extract") for why in week.check_nothing_lost_or_doubled())


def test_the_server_is_closed_to_strangers(week):
    served, port = week.served, httpx.URL(week.served.address).port
    with httpx.Client(base_url=served.address, trust_env=False) as stranger:
        assert stranger.post("/api/deployments/filter").status_code == 401
        asking = {"Origin": "http://other.test", "Access-Control-Request-Method": "POST"}
        answer = stranger.options("/api/deployments/filter", headers=asking)
    assert answer.status_code == 400 and "access-control-allow-origin" not in answer.headers
    family = served.process.children(recursive=True)
    listening = {c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"}
    assert ("127.0.0.1", port) in listening and {a.ip for a in listening} == {"127.0.0.1"}
    assert (week.project / ".confliflow/prefect/password").stat().st_mode & 0o077 == 0
    assert "is being served already" in command("serve", week.project).stderr


def test_missed_runs_wait_their_turn_and_one_does_the_work_of_all(week):
    with locked(week.project / ".confliflow"):
        runs = [week.served.start("daily", crawl=False) for _ in range(2)]
        eventually(lambda: week.served.state(runs[0])["name"] == "Running")
        assert week.served.state(runs[1])["type"] == "SCHEDULED"
        assert week.status()["runs"].get("daily", {}).get("id") not in runs
    assert list(map(week.served.wait, runs)) == ["Completed", "Skipped"]


def test_a_long_task_shows_progress_and_cancelling_ends_every_process(week):
    released = threading.Event()
    week.mishap = released.wait
    try:
        run = week.served.start("daily")
        bars = {"flow_run_id": {"any_": [run]}, "type": {"any_": ["progress"]}}
        (bar,) = eventually(lambda: week.served.post("/artifacts/filter", artifacts=bars))
        family = week.served.runs()
        week.served.post(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
        assert week.served.wait(run) == "Cancelled"
    finally:
        released.set()
    assert bar["description"].startswith("crawling: 0 pages")
    assert len(family) > 1 and not still_running(family)
    assert week.status()["runs"]["daily"]["state"] == "Cancelled"


def test_the_ui_in_a_browser(week):
    served, asked = week.served, []
    (run,) = served.post("/flow_runs/filter", flow_runs={"name": {"like_": "full"}})
    with browser_page() as page:
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.on("request", lambda request: asked.append(request.url))
        page.goto(served.address)
        page.locator("input[type=password]").fill(served.password)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Deployments").click()
        expect(page.get_by_text("week-retrain")).to_be_visible()

        page.goto(
            f"{served.address}/v2/deployments/deployment/{served.deployment('full')['id']}/run"
        )
        expect(page.get_by_text("Stop after this stage.")).to_be_visible()

        with page.expect_worker():  # the run's graph loads last, and has requests of its own
            page.goto(f"{served.address}/v2/runs/flow-run/{run['id']}?tab=Artifacts")
        for name in ("funnel", "outlets", "coder-scores", "coder-gate"):
            expect(page.get_by_text(f"week-{name}").first).to_be_visible()
        key = {"key": {"any_": ["week-outlets"]}, "flow_run_id": {"any_": [run["id"]]}}
        (outlets,) = served.post("/artifacts/filter", artifacts=key)
        page.goto(f"{served.address}/v2/artifacts/artifact/{outlets['id']}")
        expect(page.get_by_role("cell", name=OUTLETS[2], exact=True)).to_be_visible()
    own = (f"{served.address}/", f"blob:{served.address}/")
    assert [url for url in asked if not url.startswith(own) or "x.png" in url] == []


def test_serve_can_use_a_server_that_is_there_already(week, make_project):
    project = make_project(name="guest")
    with serving(project, week.served.environment) as guest:
        assert guest.address == week.served.address and len(guest.process.children()) == 1
        assert guest.run("daily") == "Completed"
    assert (project / "output" / "corpus.parquet").exists()
    assert week.served.deployment("daily", "guest-daily")["paused"]


def test_a_wrong_password_or_a_taken_port_is_a_short_error(week, make_project):
    project, port = make_project(), httpx.URL(week.served.address).port
    wrong = week.served.environment | {"PREFECT_API_AUTH_STRING": "a:b"}
    for environment, message in (
        (wrong, "or refuses us"),
        ({"PREFECT_API_URL": ""}, "with --port"),
    ):
        result = command("serve", project, "--port", port, env=environment)
        assert result.returncode == 1 and len(result.stderr.splitlines()) <= 2
        assert message in result.stderr


def test_prefect_yaml_deploys_to_a_process_worker(week, make_project, tmp_path):
    project = make_project()
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    environment = os.environ | week.served.environment
    environment |= {"CONFLIFLOW_PROJECT": str(project), "PREFECT_HOME": str(tmp_path / "home")}
    prefect = [sys.executable, "-m", "prefect", "--no-prompt"]
    start = [*prefect, "worker", "start", "--pool", "confliflow", "--type", "process"]
    with psutil.Popen(start, env=environment | {"PREFECT_WORKER_QUERY_SECONDS": "1"}) as worker:
        try:
            eventually(lambda: week.served.api.get("/work_pools/confliflow").is_success)
            subprocess.run([*prefect, "deploy", "--all"], cwd=tmp_path, env=environment, check=True)
            assert (
                week.served.wait(week.served.start("full", "full", until="filter")) == "Completed"
            )
        finally:
            worker.terminate()
    assert (project / "output" / "corpus.parquet").exists()
    assert week.served.deployment("daily", "daily")["schedules"][0]["active"]
    assert json.loads(command("status", project, "--json").stdout)["runs"]["full"]["seconds"]
