"""Our own Prefect server: on loopback, behind a password, and gone when its parent is.

Prefect's own temporary server has no password, and outlives a parent that is killed.
"""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.request import getproxies

from confliflow.errors import ConfliflowError
from confliflow.files import atomic_file, is_locked
from confliflow.processes import exit_with

START_SECONDS = 300
PASSWORD = "password"


def password_in(home: Path) -> str:
    """Made once, so that a browser stays signed in over restarts. Only its owner can read it."""
    path = home / PASSWORD
    if not path.exists():
        with atomic_file(path) as new:
            new.touch(0o600)
            new.write_text(f"confliflow:{secrets.token_urlsafe()}\n")
    return path.read_text().strip()


def address_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def bypass_proxy() -> None:
    """Prefect's client would otherwise send its loopback requests to the user's proxy."""
    bypassed = getproxies().get("no", "").split(",")
    if getproxies() and "127.0.0.1" not in bypassed:
        os.environ["no_proxy"] = ",".join(filter(None, [*bypassed, "127.0.0.1"]))


def start_server(
    home: Path, listener: socket.socket, whole: bool, log: IO[str] | None = None
) -> subprocess.Popen[bytes]:
    """Only a `whole` server has the UI and the scheduler. Its SQLite is in `home`."""
    environment = os.environ | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": password_in(home),
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": address_of(listener),
        "PREFECT_SERVER_UI_API_URL": "/api",  # relative, so that the UI works through a tunnel
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    }
    arguments = map(str, (listener.fileno(), os.getpid(), int(whole)))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *arguments],
        env=environment,
        pass_fds=[listener.fileno()],
        stdout=log,
        stderr=log,
        start_new_session=True,  # it must outlast Ctrl-C, to record how the run ended
    )


def client_settings(url: str, home: Path) -> dict[str, str]:
    return {
        "PREFECT_API_URL": url,
        "PREFECT_API_AUTH_STRING": password_in(home),
        "PREFECT_HOME": str(home),
        "PREFECT_LOCAL_STORAGE_PATH": str(home / "storage"),  # failures are written there
    }


def check_server() -> None:
    """Wait for the server in PREFECT_API_URL if it is starting, and try the password."""
    import httpx
    from prefect import get_client

    try:
        with get_client(httpx_settings={"timeout": START_SECONDS}, sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError):
        raise ConfliflowError(
            f"The Prefect server at {os.environ['PREFECT_API_URL']} does not answer, or refuses "
            "us. Check PREFECT_API_URL and PREFECT_API_AUTH_STRING."
        ) from None


@contextmanager
def prefect_api(home: Path, served_at: str | None = None) -> Iterator[None]:
    """Point Prefect at PREFECT_API_URL, or the project's running server, or else at a new one."""
    if os.environ.get("PREFECT_API_URL"):
        check_server()
        yield
        return
    bypass_proxy()
    if served_at and is_locked(home):  # `serve` locks the home of a server that is its own
        with _connected(served_at, home):
            yield
        return
    home.mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as listener, (home / "server.log").open("w") as log:
        url, server = f"{address_of(listener)}/api", start_server(home, listener, False, log)
    try:
        with _connected(url, home):
            yield
    finally:
        server.kill()  # SQLite has committed all that the server acknowledged
        server.wait()


@contextmanager
def _connected(url: str, home: Path) -> Iterator[None]:
    # Imported only now, so that this process and the server load Prefect side by side.
    import httpx
    from prefect import settings
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    import confliflow.flows.pipeline  # noqa: F401

    try:
        # The socket is listening already, so this waits until the server answers or dies.
        httpx.get(f"{url}/health", timeout=START_SECONDS, trust_env=False)
    except httpx.HTTPError:
        raise ConfliflowError(f"Prefect did not start. See {home / 'server.log'}.") from None
    values: dict[Any, Any] = {
        getattr(settings, name): value for name, value in client_settings(url, home).items()
    }
    with settings.temporary_settings(values):
        try:
            yield
        finally:
            for worker in (APILogWorker, EventsWorker):
                off_the_loop(partial(worker.drain_all, timeout=10))


def off_the_loop(work: Callable[[], object]) -> None:
    """A notebook's thread has a running event loop, in which nothing can be waited for."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(work).result()


def main() -> None:
    listener, parent, whole = map(int, sys.argv[1:])
    exit_with(parent)
    import uvicorn
    from prefect.server.api.server import create_app

    server = uvicorn.Server(
        uvicorn.Config(create_app(ephemeral=not whole, final=True), log_level="error")
    )
    server.run([socket.socket(fileno=listener)])


if __name__ == "__main__":
    main()
