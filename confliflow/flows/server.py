"""The embedded Prefect server: on loopback, behind a password, and gone when its run is.

Prefect's own temporary server has no password, and outlives a parent that is killed.
"""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import getproxies

from confliflow.errors import ConfliflowError
from confliflow.processes import exit_with

START_SECONDS = 300


@contextmanager
def prefect_api(home: Path) -> Iterator[None]:
    """Point Prefect at the server in PREFECT_API_URL, or else at one whose SQLite is in `home`."""
    if os.environ.get("PREFECT_API_URL"):
        yield
        return
    home.mkdir(parents=True, exist_ok=True)
    # Prefect's client would otherwise send its loopback requests to the user's proxy.
    bypassed = getproxies().get("no", "").split(",")
    if getproxies() and "127.0.0.1" not in bypassed:
        os.environ["no_proxy"] = ",".join(filter(None, [*bypassed, "127.0.0.1"]))
    password = f"confliflow:{secrets.token_urlsafe()}"
    environment = os.environ | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    }
    with socket.create_server(("127.0.0.1", 0)) as listener, (home / "server.log").open("w") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), str(os.getpid())],
            env=environment,
            pass_fds=[listener.fileno()],
            stdout=log,
            stderr=log,
            start_new_session=True,  # it must outlast Ctrl-C, to record how the run ended
        )
    try:
        with _connected(url, password, home):
            yield
    finally:
        server.kill()  # SQLite has committed all that the server acknowledged
        server.wait()


@contextmanager
def _connected(url: str, password: str, home: Path) -> Iterator[None]:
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
        settings.PREFECT_API_URL: url,
        settings.PREFECT_API_AUTH_STRING: password,
        settings.PREFECT_HOME: home,
        settings.PREFECT_LOCAL_STORAGE_PATH: home / "storage",  # failures are written there
    }
    with settings.temporary_settings(values):
        try:
            yield
        finally:
            APILogWorker.drain_all(timeout=10)
            EventsWorker.drain_all(timeout=10)


def main() -> None:
    listener, parent = map(int, sys.argv[1:])
    exit_with(parent)
    import uvicorn
    from prefect.server.api.server import create_app

    server = uvicorn.Server(
        uvicorn.Config(create_app(ephemeral=True, final=True), log_level="error")
    )
    server.run([socket.socket(fileno=listener)])


if __name__ == "__main__":
    main()
