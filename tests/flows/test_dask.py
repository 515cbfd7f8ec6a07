"""A real scheduler, and two worker processes that nothing restarts."""

import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from distributed import Client, get_task_stream

from confliflow import ConfliflowError, compare, run
from confliflow.demo.writer import labelled_briefs
from tests.flows.served import eventually
from tests.kit import feed, load, page, still_running

pytestmark = pytest.mark.usefixtures("prefect")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def dask(*arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "dask", *arguments, *LOOPBACK], stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("dask")
    contact = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", "0", "--scheduler-file", contact))
        address = json.loads(eventually(lambda: contact.exists() and contact.read_text()))[
            "address"
        ]
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        workers = [stack.enter_context(dask("worker", address, *options)) for _ in range(2)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def test_an_interrupted_run_stops_its_crawl_on_the_worker(make_project, cluster, site):
    client, workers = cluster
    released = threading.Event()
    site.pages["/feed.xml"] = lambda: released.wait() and ""
    source = f'[[sources]]\nurl = "{site.url}/feed.xml"\n'
    project = make_project(f'{source}[compute]\ndask = "{client.scheduler.address}"\n')
    with subprocess.Popen([sys.executable, "-m", "confliflow", "run", project]) as running:
        eventually(lambda: "/feed.xml" in site.requests)
        spiders = [child for worker in workers for child in psutil.Process(worker.pid).children()]
        running.send_signal(signal.SIGINT)
    left = still_running(spiders)
    released.set()
    assert len(spiders) == 1 and not left


def test_a_scheduler_that_does_not_answer_is_named(make_project, site, monkeypatch):
    address = f"tcp://127.0.0.1:{site.server_port}"
    project = make_project(f'files = ["articles.csv"]\n[compute]\ndask = "{address}"\n')
    monkeypatch.setattr("confliflow.flows.spread.CONNECT_SECONDS", 1)
    with pytest.raises(ConfliflowError, match=f"No Dask scheduler answers at {address}"):
        run(project)


def test_the_cells_of_an_experiment_run_on_the_workers(cluster, briefs, tmp_path):
    client, _ = cluster
    study = f'labels = {{ file = "{briefs}" }}\nprotocol = {{ runs = 2 }}\narms = [{{ name = "a", kind = "tfidf" }}]\n'
    (tmp_path / "local.toml").write_text(study)
    (tmp_path / "dask.toml").write_text(
        f'{study}compute = {{ dask = "{client.scheduler.address}" }}'
    )
    with get_task_stream(client) as stream:
        spread = compare(tmp_path / "dask.toml")
    assert sum(task["key"].startswith("cell") for task in stream.data) == 2
    assert spread["arms"] == compare(tmp_path / "local.toml")["arms"]


def test_dask_gives_the_rows_of_a_local_run_though_a_worker_is_killed(
    make_project, cluster, site, other_site
):
    client, workers = cluster
    briefs, sources = iter(labelled_briefs(60, seed=3)), ""
    for host, section in ((site, "norte"), (other_site, "norte"), (site, "sur")):
        pages = {
            f"/{section}/{n}": page(f"Nota {n}", next(briefs)["text"].split("\n"))
            for n in range(20)
        }
        host.pages |= pages | {f"/{section}.xml": feed(host.url + path for path in pages)}
        sources += f'[[sources]]\nurl = "{host.url}/{section}.xml"\n'
    local, spread = (make_project(sources + "[compute]\nshard_rows = 12\n", name) for name in "ab")
    settings = spread / "confliflow.toml"
    settings.write_text(
        settings.read_text().replace("[compute]", f'[compute]\ndask = "{client.scheduler.address}"')
    )
    run(local)
    site.requests.clear()

    def die_when_coding(dask_worker):
        import os

        def hook(event, arguments):
            if event == "os.rename" and "/store/code/" in str(arguments[1]):
                os.kill(os.getpid(), 9)

        sys.addaudithook(hook)

    client.run(die_when_coding, workers=list(client.nthreads())[:1])
    with get_task_stream(client) as stream:
        run(spread)

    assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]
    ran = {(task["key"].split()[0], task["worker"]) for task in stream.data}
    assert Counter(name for name, _ in ran).keys() == {
        "crawl",
        "extract",
        "filter",
        "embed",
        "code",
        "accounts",
    }
    assert len([name for name, _ in ran if name == "crawl"]) == 2
    assert set(Counter(site.requests).values()) == {1}, (
        "one spider reads robots.txt and each page once"
    )
    rows = [
        [row | {"fetched_at": None} for row in load(project / "output" / "coded.parquet")]
        for project in (local, spread)
    ]
    assert rows[0] == rows[1] and len(rows[0]) > 40
