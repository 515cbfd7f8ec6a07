"""`confliflow serve`: keeping a Prefect server and the project's deployments alive.

This process does nothing else and writes nothing once it is up, so that whatever ends the others,
a full disk included, leaves it to start them again.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from confliflow.errors import ConfliflowError
from confliflow.files import Place, atomic_file, is_locked, locked
from confliflow.flows.alerts import WEBHOOK_VARIABLE, alert
from confliflow.flows.preflight import preflight
from confliflow.flows.server import (
    PASSWORD,
    address_of,
    bypass_proxy,
    client_settings,
    password_in,
    start_server,
)
from confliflow.progress import log
from confliflow.project import Project, load_project

STOP_SECONDS = 45  # Prefect gives a cancelled run 30
# A process that keeps dying is started no more often than this, and reported once.
RESTART_SECONDS = 10
SOUND_SECONDS = 600

Process = subprocess.Popen[bytes]


@dataclass
class Service:
    name: str
    start: Callable[[], Process]

    def __post_init__(self) -> None:
        self.process, self.started, self.reported = self.start(), time.monotonic(), False

    def revive(self, project: Project) -> None:
        age = time.monotonic() - self.started
        if self.process.poll() is None or age < RESTART_SECONDS:
            return
        message = f"The {self.name} ended with code {self.process.returncode}, and is restarted."
        log.warning("%s", message)
        if age > SOUND_SECONDS or not self.reported:
            alert(project.config.alerts.webhook, project.config.title, "failure", message)
        self.process, self.started, self.reported = self.start(), time.monotonic(), True

    def stop(self, patience: float) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.process.kill()
        self.process.wait()


def serve(project: Place, port: int) -> None:
    """Run until Ctrl-C or SIGTERM. With PREFECT_API_URL set, use that server and start none."""
    loaded = load_project(project)
    preflight(loaded, trains=False)  # a fault in the labels must not keep the crawl from restarting
    if is_locked(loaded.serving):
        raise ConfliflowError(f"{loaded.folder} is being served already, at {loaded.served_at()}.")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has its own plan for SIGHUP
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(locked(loaded.serving))
        services, settings = [], {}
        if is_own := not os.environ.get("PREFECT_API_URL"):
            bypass_proxy()
            stack.enter_context(locked(loaded.prefect))
            # Held here, so that requests wait for a restarting server and do not fail.
            listener = stack.enter_context(_listen(port))
            services.append(Service("server", lambda: start_server(loaded.prefect, listener, True)))
            stack.callback(services[0].stop, 0)  # SQLite has committed all that was acknowledged
            settings = client_settings(f"{address_of(listener)}/api", loaded.prefect)
        environment = os.environ | settings | {WEBHOOK_VARIABLE: loaded.config.alerts.webhook}
        with atomic_file(loaded.serving / "address") as path:
            path.write_text(environment["PREFECT_API_URL"])

        runner = Service("runner", lambda: _start_runner(loaded, environment, is_own))
        stack.callback(runner.stop, STOP_SECONDS)
        log.info("Starting Prefect")
        assert runner.process.stdout
        if (line := runner.process.stdout.readline().decode()) != "\n":
            raise ConfliflowError(line.strip() or "The deployments could not be registered.")
        print(_welcome(loaded, environment["PREFECT_API_URL"], is_own), flush=True)
        while True:
            time.sleep(0.5)
            for service in (*services, runner):
                service.revive(loaded)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ConfliflowError(f"Port {port}: {cause}. Choose another with --port.") from None


def _start_runner(project: Project, environment: dict[str, str], is_own: bool) -> Process:
    arguments = map(str, (project.folder, os.getpid(), int(is_own)))
    return subprocess.Popen(
        [sys.executable, "-m", "confliflow.flows.deployments", *arguments],
        env=environment | {"PYTHONSAFEPATH": "1"},  # as -P, but for each run's process too
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is ours, so that runs end before their server does
    )


def _welcome(project: Project, api: str, is_own: bool) -> str:
    schedule = project.config.schedule
    lines = [("Prefect UI", api.removesuffix("/api"))]
    if is_own:
        # Anywhere but on a terminal, this ends up in a log that others may read.
        shown = f"{password_in(project.prefect)}, as kept" if sys.stdout.isatty() else "the line"
        lines.append(("Sign in with", f"{shown} in {project.prefect / PASSWORD}"))
    lines += [(flow, f"{cron} ({schedule.timezone})") for flow, cron in schedule.crons().items()]
    if project.registry().champion() is None:
        lines.append(("No model yet", "run the full deployment in the UI, or wait for retrain"))
    return "\n".join([*(f"{name:<14}{text}" for name, text in lines), "Ctrl-C stops it."])
