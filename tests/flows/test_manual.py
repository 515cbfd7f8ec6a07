"""The manual's examples, run page by page on synthetic files, tiny encoders and a loopback site."""

import asyncio
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

import confliflow
from confliflow.cli import app, repeat_list_options
from confliflow.demo.writer import labelled_briefs
from confliflow.project import load_project
from confliflow.settings import MBERT, MINILM, TrainSettings
from confliflow.word_vectors import WordVectors
from tests.kit import WORDS, listing, load, page, save, tagged_rows

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.M | re.S)
BRIEFS = [
    row | {"date": f"2024-0{1 + n % 3}-15"} for n, row in enumerate(labelled_briefs(400, seed=3))
]
# The same examples, with less work.
SMALLER = {
    r"--minutes \d+": "--steps 2",
    r"(-n|--size) \d{3}": r"\1 40",
    r"^confliflow (crawl|check) ": r"\g<0>--delay 0 ",
    r"^confliflow train (?!.*--epochs)": r"\g<0>--epochs 1 ",
    r"^confliflow compare ": r"\g<0>--dry-run ",
    r"^confliflow serve .*": r"confliflow serve --help",  # it never ends; see test_serve.py
}
QUICK = "\n[crawl]\ndelay = 0\n[train]\nepochs = 2\n"


@pytest.fixture(scope="module")
def files(tiny, tmp_path_factory):
    """What the examples take for granted."""
    folder = tmp_path_factory.mktemp("manual")
    for name in (MBERT, MINILM):
        cached = folder / "hub" / f"models--{name.replace('/', '--')}"
        shutil.copytree(tiny, cached / "snapshots" / ("a" * 40))
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text("a" * 40)
    articles = [{"id": n, "text": row["text"], "date": row["date"]} for n, row in enumerate(BRIEFS)]
    for name in ("articles/a.csv", "corpus.parquet", "wikipedia.jsonl"):
        save(folder / name, articles[:100])
    save(folder / "violence/articles.xlsx", articles)
    for name in ("labels.csv", "portuguese.csv"):
        save(folder / name, BRIEFS[100:160])
    for name in ("checked.csv", "first.xlsx", "second.xlsx", "third.xlsx"):
        save(folder / name, [row | BRIEFS[row["id"]] for row in articles[:20]])
    answer = {"result": [{"from_name": "what", "value": {"choices": ["robo"]}}]}
    coders = [answer | {"completed_by": coder} for coder in (1, 2)]
    (folder / "export.json").write_text(
        json.dumps([{"data": {"text": "a"}, "annotations": coders}])
    )

    for seed, side in enumerate(("train", "dev", "test")):
        pairs = (zip(row["tokens"], row["tags"], strict=True) for row in tagged_rows(40, seed))
        (folder / f"{side}.conll").write_text(
            "\n\n".join("\n".join(map(" ".join, p)) for p in pairs)
        )
    save(folder / "train.jsonl", tagged_rows(40))
    for language in ("es", "en"):
        WordVectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 8))).write(
            folder / f"{language}.vec"
        )
    (folder / "es-en.txt").write_text("".join(f"{word} {word}\n" for word in WORDS))

    confliflow.train(folder / "labels.csv", folder / "model", settings=TrainSettings(2), base=tiny)
    confliflow.predict(folder / "model", folder / "corpus.parquet", folder / "coded.parquet")
    return folder


def fill_in(sheet):
    """Stand in for the person who labels."""
    truth = {row["text"]: row for row in BRIEFS}
    rows = load(sheet)
    for row in rows:
        known = truth.get(row["text"], BRIEFS[0])
        row |= {name: known[name] for name in ("who", "what", "where") if name in row}
    save(sheet, rows)


def run_command(line):
    for pattern, smaller in SMALLER.items():
        line = re.sub(pattern, smaller, line)
    _, name, *arguments = shlex.split(line, comments=True)
    assert not app(repeat_list_options([name, *arguments]), standalone_mode=False), line
    if name == "sample":
        fill_in(Path(arguments[arguments.index("-o") + 1]))
    if name == "init":
        project = Path(arguments[0], "confliflow.toml")
        project.write_text(project.read_text().replace("# files = [", 'files = "articles.xlsx" # '))


def save_settings(text):
    if named := re.match(r"# (at the end of )?(\S+\.toml)\n", text):
        path = Path(named[2])
        is_project = path.name == "confliflow.toml"
        path.write_text(path.read_text() + text if named[1] else text + QUICK * is_project)
    else:
        Path("confliflow.toml").write_text(text)
        load_project(".")


@pytest.mark.parametrize(
    "manual", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.stem
)
def test_the_examples_run(manual, files, prefect, site, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(files / "hub"))
    paths = [f"/policiaca/una-nota-con-su-titular-{n}" for n in range(3)]
    site.pages |= {path: page(body=[row["text"]]) for path, row in zip(paths, BRIEFS, strict=False)}
    site.pages |= dict.fromkeys(("/", "/policiaca/"), listing(paths))
    names = {}
    for kind, text in BLOCK.findall(
        manual.read_text().replace("https://www.example.org", site.url)
    ):
        if kind == "python":
            exec(text, names)
        elif kind == "toml":
            save_settings(text)
        else:
            for line in re.findall(r"^confliflow .*", text, re.M):
                run_command(line)


@pytest.mark.parametrize("manual", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda p: p.stem)
def test_every_link_leads_somewhere(manual):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", manual.read_text()):
        target = manual.parent / file if file else manual
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_a_project_runs_inside_a_notebooks_event_loop(make_project, monkeypatch, recwarn):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)

    async def cell():
        return confliflow.run(make_project(), until="filter")

    assert asyncio.run(cell()).tally("corpus").rows_out
    assert not [each for each in recwarn if "never awaited" in str(each.message)]
