"""`confliflow serve` as a real process, driven as the UI drives it: over its API."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import psutil

from tests.kit import still_running

FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def eventually(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


class Served:
    def __init__(self, project, process, api, password):
        self.project, self.process, self.password = project, psutil.Process(process.pid), password
        self.killed = []  # the processes that it had, if it was sent SIGKILL
        self.address = api.removesuffix("/api")
        auth = tuple(password.split(":"))
        fresh = httpx.Limits(max_keepalive_connections=0)  # a kept one dies with a killed server
        self.api = httpx.Client(base_url=api, auth=auth, trust_env=False, timeout=120, limits=fresh)
        self.environment = {"PREFECT_API_URL": api, "PREFECT_API_AUTH_STRING": password}

    def kill(self):
        self.killed = self.process.children(recursive=True)
        self.process.kill()

    def post(self, path, **body):
        # Prefect answers 503 while its SQLite is busy, and its own clients then ask again.
        answers = (self.api.post(path, json=body) for _ in range(20))
        return next(a for a in answers if a.status_code != 503).raise_for_status().json()

    def deployment(self, flow, name=None):
        name = name or f"{self.project.name}-{flow}"
        return self.api.get(f"/deployments/name/confliflow-{flow}/{name}").raise_for_status().json()

    def start(self, flow, name=None, **parameters):
        path = f"/deployments/{self.deployment(flow, name)['id']}/create_flow_run"
        return self.post(path, parameters=parameters)["id"]

    def state(self, run):
        return self.api.get(f"/flow_runs/{run}").raise_for_status().json()["state"]

    def wait(self, run):
        """The name of the run's last state."""
        eventually(lambda: self.state(run)["type"] in FINAL, 1200)
        return self.state(run)["name"]

    def run(self, flow, **parameters):
        state = self.wait(self.start(flow, **parameters))
        eventually(lambda: not self.runs())
        return state

    def child(self, module):
        def find():
            alive = [p for p in self.process.children() if p.status() != psutil.STATUS_ZOMBIE]
            return [p for p in alive if f"confliflow.flows.{module}" in p.cmdline()]

        return eventually(find)[0]

    def runs(self):
        """The process of the run in progress, and then its children."""
        return self.child("deployments").children(recursive=True)

    def cpu_seconds(self):
        """Of the server, the runner, and every run that has ended."""
        return sum(sum(self.child(name).cpu_times()[:4]) for name in ("server", "deployments"))


@contextmanager
def serving(project, environment=None):
    """On leaving, sends SIGTERM, and checks that the stop is clean."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API")}
    with subprocess.Popen(
        [sys.executable, "-m", "confliflow", "serve", project, "--port", "0"],
        env=own | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"} | (environment or {}),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            if environment:
                password = environment["PREFECT_API_AUTH_STRING"]
            else:
                with open(process.stdout.readline().split(" in ")[-1].strip()) as file:  # noqa: PTH123
                    password = file.read().strip()
            yield (served := Served(project, process, f"{address}/api", password))
            family = served.killed or served.process.children(recursive=True)
        finally:
            process.terminate()
    assert process.returncode == (-9 if served.killed else 0)
    assert family and not still_running(family)
