"""CPU seconds and memory of every command, its Python call and the flows, at one size and at ten times it.

python -m benchmarks.commands ARTICLES WORK

ARTICLES is a cleaned corpus. Labels come from keyword rules. The encoder is a random one of one
narrow layer, so the figures show all that surrounds an encoder; benchmarks/finetuning.py times that.
"""

import html
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import transformers

import confliflow as cf
from confliflow import hub
from confliflow.settings import DISTILMBERT
from confliflow.word_vectors import WordVectors
from tests.kit import Site, load, page, save, sitemap

RULES = {
    "who": {"police": "polic", "gang": "pandill|sicario|armad"},
    "what": {"homicide": "asesin|homicid", "kidnapping": "secuestr", "robbery": r"\brob[oa]"},
    "where": {"Mexico": "méxic", "Honduras": "hondur"},
}
PROJECT = 'files = "in/*"\n[labels]\nfile = "../labels.csv"\n[pretrain]\nbase = "../base"\nsteps = 2\n[train]\nepochs = 1\n'
# A child of this large process would report our peak memory as its own.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6)"""
ONCE, QUICK = cf.TrainSettings(epochs=1), cf.CrawlSettings(delay=0)
# The command, and the same work from Python. `new` gives a name that is not in use.
WORK = {
    "--help": None,
    "init fresh": None,
    "catalogue": None,
    "check {site} --delay 0": None,
    "crawl {site} -o crawled.parquet --delay 0 --state pages": lambda site, new: cf.crawl(
        site, "crawled.parquet", QUICK
    ),
    "extract pages -o extracted.parquet": lambda *_: cf.extract("pages", "extracted.parquet"),
    "clean articles.csv -o clean.parquet": lambda *_: cf.clean("articles.csv", "clean.parquet"),
    "clean articles.xlsx -o clean.parquet": lambda *_: cf.clean("articles.xlsx", "clean.parquet"),
    "filter clean.parquet -o corpus.parquet": lambda *_: cf.filter_relevant(
        "clean.parquet", "corpus.parquet"
    ),
    "tune-filter truth.parquet": lambda *_: cf.tune_filter("truth.parquet", "relevant"),
    "sample clean.parquet --base base -o next.csv": lambda _, new: cf.sample(
        "clean.parquet", f"{new}.csv", base="base"
    ),
    "codebook labels.csv --base base -o book.csv": lambda _, new: cf.draft_codebook(
        "labels.csv", f"{new}.csv", base="base"
    ),
    "agree truth.parquet truth.csv": lambda *_: cf.agree(["truth.parquet", "truth.csv"]),
    "pretrain clean.parquet --base base --steps 2 -o encoder": lambda *_: cf.pretrain(
        "clean.parquet", "encoder", cf.PretrainSettings("base", 2)
    ),
    "propagate labels.csv --corpus clean.parquet --base base -o spread.parquet": lambda *_: (
        cf.propagate("labels.csv", "clean.parquet", "spread.parquet", base="base")
    ),
    "train labels.csv --base base --epochs 1 -o model": lambda *_: cf.train(
        "labels.csv", "model", settings=ONCE, base="base"
    ),
    "baseline labels.csv clean.parquet -o baseline.parquet": lambda *_: cf.baseline(
        "labels.csv", "clean.parquet", "baseline.parquet"
    ),
    "align a.vec a.vec -o b.vec": lambda *_: cf.align("a.vec", "a.vec", "b.vec"),
    "predict model clean.parquet -o coded.parquet": lambda *_: cf.predict(
        "model", "clean.parquet", "coded.parquet"
    ),
    "score truth.parquet truth.csv": lambda *_: cf.score("truth.parquet", "truth.csv"),
    "events truth.parquet -o events.parquet": lambda *_: cf.events(
        "truth.parquet", "events.parquet"
    ),
    "sample truth.parquet --audit -o audit.csv": lambda _, new: cf.draw_audit(
        "truth.parquet", f"{new}.csv", 100
    ),
    "panel truth.parquet --place where --count what -o panel.parquet": lambda *_: cf.panel(
        "truth.parquet", "panel.parquet"
    ),
    "release --events events.parquet --panel panel.parquet -o releases/1": lambda _, new: (
        cf.release(new, events="events.parquet", panel="panel.parquet")
    ),
    "compare study.toml": lambda _, new: cf.compare("study.toml", new),
    "run project": None,
    "run project --flow full": lambda *_: cf.run("project"),
    "run project --flow daily": None,  # after ten new articles
    "status project": None,
    "gc project": None,
}


def prepare(rows: list[dict], site: Site) -> None:
    config = transformers.BertConfig(
        vocab_size=119_547,
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=32,
    )
    transformers.BertForMaskedLM(config).save_pretrained("base")
    transformers.AutoTokenizer.from_pretrained(hub.locate(DISTILMBERT)).save_pretrained("base")
    truth = [
        row
        | {
            name: [label for label, rule in rules.items() if re.search(rule, row["text"], re.I)]
            for name, rules in RULES.items()
        }
        for row in rows
    ]
    truth = [row | {"relevant": int(bool(row["what"]))} for row in truth]
    tables = {
        "articles.csv": rows,
        "articles.xlsx": rows,
        "project/in/a.csv": rows[10:],
        "truth.parquet": truth,
        "truth.csv": truth,
    }
    for name, content in (tables | {"labels.csv": truth[: len(rows) // 5]}).items():
        save(Path(name), content)
    Path("project/confliflow.toml").write_text(PROJECT)
    Path("study.toml").write_text(
        'labels.file = "labels.csv"\nprotocol.runs = 2\narms = [{name = "TF-IDF", kind = "tfidf"}]'
    )
    WordVectors(
        list(map(str, range(len(rows)))), np.random.default_rng(0).normal(size=(len(rows), 100))
    ).write("a.vec")
    site.pages = {
        f"/una-nota-con-su-titular-{n}": page(str(n), html.escape(row["text"]).split("\n"))
        for n, row in enumerate(rows)
    }
    site.pages["/sitemap.xml"] = sitemap([site.url + path for path in site.pages])


def of_command(line: str) -> list[float]:
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "confliflow", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return list(map(float, done.stdout.splitlines()[-1].split()))


def cpu_seconds() -> float:
    """With the workers that outlive a call."""
    return sum(os.times()[:4]) + sum(
        sum(child.cpu_times()[:2]) for child in psutil.Process().children()
    )


def main() -> None:
    articles, work = load(Path(sys.argv[1])), Path(sys.argv[2]).resolve()

    usable = [
        {name: row[name] for name in ("id", "date", "news_outlet", "text")}
        for row in articles
        if len(row["text"]) < 30_000
    ]
    usable = [usable[n] for n in np.random.default_rng(1).permutation(len(usable))]
    for name in cf.__all__:  # the Python figures are those of a process that has its imports
        getattr(cf, name)
    for count in (500, 5000):
        shutil.rmtree(folder := work / f"commands-{count}", ignore_errors=True)
        folder.mkdir(parents=True)
        os.chdir(folder)
        with Site() as site:
            prepare(usable[:count], site)
            address = f"{site.url}/sitemap.xml"
            for line, call in WORK.items():
                if line.endswith("daily"):
                    save(Path("project/in/b.csv"), usable[:10])
                seconds, memory = of_command(line.format(site=address))
                started = cpu_seconds()
                called = (
                    call
                    and (
                        call(address, str(time.time_ns())),
                        f"{cpu_seconds() - started:6.1f} s in Python",
                    )[1]
                )
                print(
                    f"{count:6} {line[:32]:33}{seconds:6.1f} s {memory:5.2f} GB {called or ''}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
