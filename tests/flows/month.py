"""Days of news from loopback outlets, replayed through the real deployments, with mishaps.

Time is compressed: each day's runs are started over the API. The labels are synthetic.
"""

import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from html import escape
from itertools import pairwise

import psutil

from confliflow.demo.writer import labelled_briefs
from confliflow.project import load_project
from confliflow.status import status
from tests.flows.served import eventually, serving
from tests.kit import Site, Webhook, load, page, save, sitemap, still_running

OUTLETS = ("Steady", "Fallen", "Redesigned <b>*and*</b> ![bold](/x.png)")
NEW_DESIGN = "<aside class='cuerpo'>{}</aside>"
SETTINGS = """
[labels]
file = "labels.csv"
columns = ["who"]
[crawl]
delay = 0
[pretrain]
base = "{base}"
steps = 3
batch_tokens = 256
[propagate]
max_articles = 20
[train]
epochs = 15
learning_rate = 2e-3
[schedule]
daily = "0 {hour} * * *"
retrain = "30 {hour} * * sun"
[alerts]
webhook = "{webhook}"
"""


@contextmanager
def month(project, base):
    with ExitStack() as stack:
        sites = [stack.enter_context(Site()) for _ in OUTLETS]
        webhook = stack.enter_context(Webhook())
        sources = (
            f'[[sources]]\nname = "{name}"\nurl = "{site.url}/sitemap.xml"\n'
            for name, site in zip(OUTLETS, sites, strict=True)
        )
        hour = (datetime.now(UTC) + timedelta(hours=12)).hour  # so that no schedule cuts in
        save(project / "labels.csv", labelled_briefs(60))
        (project / "confliflow.toml").write_text(
            "".join(sources) + SETTINGS.format(base=base, hour=hour, webhook=webhook.url)
        )
        yield Month(lambda: stack.enter_context(serving(project)), sites, webhook)


class Month:
    def __init__(self, serve, sites, webhook):
        self.serve, self.served, self.sites, self.webhook = serve, serve(), sites, webhook
        self.project = self.served.project
        self.printed = {}  # each article's text, by its address
        self.is_down = self.is_redesigned = False
        self.mishap = None  # befalls the next crawl, as it reads the first outlet's sitemap
        self.days = []
        for site in sites:
            site.pages["/sitemap.xml"] = lambda site=site: self._sitemap(site)

    def _sitemap(self, site):
        if site is self.sites[0] and self.mishap:
            mishap, self.mishap = self.mishap, None
            mishap()
        if site is self.sites[1] and self.is_down:
            return 503, {}, ""
        return sitemap(url for url in self.printed if url.startswith(site.url + "/"))

    def publish(self, texts):
        for text in texts:
            number = len(self.printed)
            site, path = self.sites[number % len(self.sites)], f"/policia/nota-del-dia-{number}"
            html = page(f"Nota {number}", list(map(escape, text.split("\n"))))
            if self.is_redesigned and site is self.sites[2]:
                head, _, rest = html.partition("</h1>")
                body, _, foot = rest.partition("</article>")
                html = f"{head}</h1></article>{NEW_DESIGN.format(body)}{foot}"
            site.pages[path] = html
            self.printed[site.url + path] = text

    def run(self, flow, expected="Completed"):
        """Run a deployment, and return its entry in the journal, with what it cost."""
        cpu, started = self.served.cpu_seconds(), time.monotonic()
        assert self.served.run(flow) == expected, self.status()
        outcome = self.status()["runs"][flow]
        cost = {"cpu": self.served.cpu_seconds() - cpu, "wall": time.monotonic() - started}
        self.days.append({"pages": len(self.printed), **cost, **outcome})
        return self.days[-1]

    def shards_done(self, outcome):
        """How many tasks of each kind a run had, as the UI lists them."""
        tasks = self.served.post("/task_runs/filter", flow_runs={"id": {"any_": [outcome["id"]]}})
        assert tasks
        return Counter(task["name"].split()[0] for task in tasks if " " in task["name"])

    def status(self):
        return status(load_project(self.project))

    def has_problem(self, words):
        return any(words in problem for problem in self.status()["problems"])

    def alerts(self, kind):
        return [alert["message"] for alert in self.webhook.posts if alert["kind"] == kind]

    def champion(self):
        """Its id, having checked that it coded every published row."""
        champion = self.status()["models"]["coder"]["champion"]
        assert {row["model_id"] for row in load(self.project / "output/coded.csv")} == {champion}
        return champion

    def mend_selectors(self):
        path, line = self.project / "confliflow.toml", f'name = "{OUTLETS[2]}"\n'
        selector = 'selectors.text = "article p, .cuerpo p"\n'
        path.write_text(path.read_text().replace(line, line + selector))

    def add_labels(self):
        before = self.champion()
        save(self.project / "labels.csv", labelled_briefs(500))
        self.run("retrain")
        assert self.champion() != before, self.status()

    def corrupt_labels(self):
        """A batch in which the label columns have slipped by one row."""
        before, rows = self.champion(), labelled_briefs(300, seed=2)
        slipped = [row | {"text": below["text"]} for row, below in pairwise(rows)]
        save(self.project / "labels.csv", labelled_briefs(500) + slipped)
        self.run("retrain")
        assert self.champion() == before and self.has_problem("was refused")
        assert len(self.alerts("refusal")) == 1

    def kill_run(self):
        family = []
        self.mishap = lambda: (family.extend(self.served.runs()), family[0].kill())
        self.run("daily", "Crashed")
        assert len(family) > 1 and not still_running(family)
        eventually(lambda: self.has_problem("daily run crashed"))
        eventually(lambda: any("crashed" in alert for alert in self.alerts("failure")))

    def kill_server(self):
        server, killed = self.served.child("server"), threading.Event()
        self.mishap = lambda: (server.kill(), killed.set())
        run = self.served.start("daily")
        assert killed.wait(300) and not still_running([server])
        assert self.served.wait(run) == "Completed"
        eventually(lambda: not self.served.runs())
        assert any("server ended" in alert for alert in self.alerts("failure"))

    def kill_everything(self):
        """Kills `serve` itself in mid-run, and starts it again as a service manager would."""
        self.mishap = self.served.kill
        run = self.served.start("daily")
        assert not still_running(eventually(lambda: self.served.killed))
        assert self.has_problem("daily run crashed") and not self.status()["server"]
        self.served = self.serve()
        self.run("daily")
        assert self.served.state(run)["name"] == "Crashed"

    def forbid_writing(self):
        """As a full disk to the run, but not to the server."""

        def limit():
            for process in self.served.runs():
                process.rlimit(psutil.RLIMIT_FSIZE, (0, 0))

        self.mishap = limit
        assert self.served.run("daily") in ("Failed", "Crashed")
        eventually(lambda: self.has_problem("daily run"))
        assert any("File too large" in alert for alert in self.alerts("failure"))

    def fill_disk(self):
        """Only for a project on a small disk of its own, which holds Prefect's database too."""
        filler = self.project / "filler"

        def fill():
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while file.write(bytes(1 << 20)):
                    pass

        assert psutil.disk_usage(str(self.project)).total < 1e9
        self.mishap = fill
        self.served.start("daily")
        eventually(lambda: any("No space" in alert for alert in self.alerts("failure")))
        time.sleep(30)  # for the server's own services to meet the full disk
        assert self.has_problem("only 0 MB free")
        filler.unlink()
        eventually(lambda: not self.served.runs())

    def check_schedule_fires(self):
        """Brings the daily schedule forward, and waits for the scheduler to do the rest."""
        daily = self.served.deployment("daily")
        (schedule,) = daily["schedules"]
        assert schedule["active"] and not daily["paused"]
        soon = datetime.now(UTC) + timedelta(seconds=15)
        soon = soon.replace(microsecond=0)
        self.served.api.patch(
            f"/deployments/{daily['id']}/schedules/{schedule['id']}",
            json={"schedule": {"interval": 86400, "anchor_date": soon.isoformat()}},
        ).raise_for_status()
        # The scheduler looks at once only at deployments that have themselves changed.
        self.served.api.patch(
            f"/deployments/{daily['id']}", json={"tags": ["soon"]}
        ).raise_for_status()
        due = {"expected_start_time": {"after_": soon.isoformat(), "before_": soon.isoformat()}}
        runs = eventually(lambda: self.served.post("/flow_runs/filter", flow_runs=due))
        assert runs[0]["auto_scheduled"] and self.served.wait(runs[0]["id"]) == "Completed"
        eventually(lambda: not self.served.runs())
        assert not self.served.post(
            "/flow_runs/filter", flow_runs={"state": {"type": {"any_": ["RUNNING"]}}}
        )

    def check_nothing_lost_or_doubled(self):
        """Each article is coded once, or else was dropped once, and not by a mishap."""
        coded = load(self.project / "output" / "coded.csv")
        rejects = load(self.project / "output" / "rejects.csv")
        dropped = [row for row in rejects if row["stage"] in ("extract", "clean", "filter")]
        assert Counter(row["url"] for row in coded + dropped) == Counter(list(self.printed))
        assert len({row["id"] for row in coded}) == len(coded) > len(self.printed) / 4
        fetched = [
            line
            for path in self.project.glob("pages/*/*.urls")
            for line in path.read_text().split()
        ]
        assert sorted(fetched) == sorted(self.printed)
        return {
            "coded": len(coded),
            **Counter(f"{row['stage']}: {row['reason']}" for row in dropped),
        }
