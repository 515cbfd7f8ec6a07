import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

import confliflow
from tests.kit import command, still_running

# Every Python process of the run records its sockets, and refuses any that is not on loopback.
WATCH = """
import os, sys
def hook(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if "get" in event else arguments[1]
        if "get" in event or isinstance(address, tuple):
            host = address[0] if isinstance(address, tuple) else address
            host = host.decode() if isinstance(host, bytes) else host
            with open(os.environ["SOCKET_LOG"], "a") as log:
                print(event, host, os.getpid(), file=log)
            if host not in ("127.0.0.1", "::1", "localhost"):
                raise PermissionError(host)
sys.addaudithook(hook)
"""
EMBEDDED = {"PREFECT_API_URL": "", "PREFECT_API_AUTH_STRING": ""}


def test_the_demo_runs_without_calling_out_and_reruns_without_torch(tiny, site, tmp_path):
    cached = tmp_path / "hub" / "models--example--tiny"
    shutil.copytree(tiny, cached / "snapshots" / ("a" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("a" * 40)
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    env = EMBEDDED | {
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]).rstrip(
            os.pathsep
        ),
        "SOCKET_LOG": str(tmp_path / "sockets"),
    }
    first = command("demo", tmp_path / "demo", "--base", "example/tiny", env=env)
    report, table = (line.split(":")[1].strip() for line in first.stdout.splitlines())
    assert first.returncode == 0 and table.endswith("coded.csv")
    assert "text and labels of this demo are synthetic" in (tmp_path / report).read_text()

    events = [line.split() for line in (tmp_path / "sockets").read_text().splitlines()]
    assert {host for _, host, _ in events} <= {"127.0.0.1", "::1", "localhost"}
    # urllib3 binds ::1 for a moment, to see whether IPv6 works.
    assert [e[:2] for e in events if e[0] == "socket.bind" and e[1] != "::1"] == [
        ["socket.bind", "127.0.0.1"]
    ] * 2

    # A proxy is for outlets, not for the run's own server. This one would answer 404.
    env |= {"http_proxy": site.url, "no_proxy": "", "NO_PROXY": ""}
    second = command(
        "demo", tmp_path / "demo", env=env, code="import sys; sys.modules['torch'] = None"
    )
    assert second.returncode == 0
    assert [line.split()[0] for line in second.stderr.splitlines() if "cached" not in line] == [
        "crawl",
        "Not",
    ]


def test_the_embedded_server_dies_with_a_killed_run(make_project):
    arguments = [sys.executable, "-m", "confliflow", "run", make_project()]
    with subprocess.Popen(
        arguments, env=os.environ | EMBEDDED, stderr=subprocess.PIPE, text=True
    ) as running:
        assert running.stderr.readline().startswith("clean")
        children = psutil.Process(running.pid).children()
        running.kill()
    assert children and not still_running(children)


def test_prefect_knows_every_setting_that_we_give_it():
    from prefect.settings import Settings
    from prefect.settings.legacy import _get_valid_setting_names

    source = "".join(path.read_text() for path in Path(confliflow.__file__).parent.rglob("*.py"))
    # Prefect reads PREFECT_LOGGING_HANDLERS_* against its logging file, and not as settings.
    ours = set(re.findall(r"PREFECT_(?!LOGGING_HANDLERS)\w+", source))
    assert ours and not ours - _get_valid_setting_names(Settings)


def test_the_demo_leaves_another_project_alone(make_project):
    assert "holds another project" in command("demo", make_project()).stderr
