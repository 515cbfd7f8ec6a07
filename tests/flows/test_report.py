import json

import pytest

from confliflow import events, run
from confliflow.demo.writer import labelled_briefs
from tests.kit import browser_page, load, save, tagged_rows

MARKUP = "<img src=x onerror=alert(1)><b>$\\frac{x$"
LABEL = "</option><b>gang's $_$"


@pytest.fixture(scope="module")
def project(prefect, tiny, tmp_path_factory):
    """A coder and a tagger, too briefly trained to be right."""
    folder = tmp_path_factory.mktemp("report")
    labels = [
        row
        | {
            "text": f"{MARKUP} {row['text']}",
            "who": [LABEL if who == "gang" else who for who in row["who"]],
        }
        for row in labelled_briefs(90)
    ]
    save(folder / "labels.csv", labels)
    save(folder / "tags.jsonl", tagged_rows(60))
    articles = [
        {"title": MARKUP, "text": row["text"], "outlet": MARKUP, "date": f"2024-0{1 + n % 3}-15"}
        for n, row in enumerate(labelled_briefs(40, seed=5))
    ]
    save(folder / "articles.csv", articles)
    (folder / "confliflow.toml").write_text(
        f"""title = '{MARKUP}'
        files = ["articles.csv"]
        labels = {{ file = "labels.csv" }}
        tagging = {{ file = "tags.jsonl", train = {{ epochs = 1, scheme = "zero-shot" }} }}
        pretrain = {{ base = "{tiny}", steps = 3, batch_tokens = 256 }}
        compute = {{ shard_rows = 10 }}
        train = {{ epochs = 1, lexicon = false }}"""
    )
    run(folder)
    return folder


@pytest.fixture(scope="module")
def opened(project):
    with browser_page() as page:
        heard = []
        page.on("console", lambda message: heard.append(message.text))
        page.on("pageerror", lambda error: heard.append(str(error)))
        page.on("dialog", lambda dialog: heard.append(dialog.message))
        page.on("request", lambda request: heard.append(request.url))
        page.goto((project / "output/report.html").as_uri())
        yield page, heard


def test_a_tagger_is_a_second_task_of_the_pipeline(project):
    (row, *_), out = load(project / "output/coded.parquet"), project / "output"
    champions = [
        next((project / "models" / task).glob("*/model")).parent.name
        for task in ("coder", "tagger")
    ]
    assert [row["model_id"], row["tagger_id"]] == champions
    assert row["spans"] is not None and (out / "tagger/heads.safetensors").exists()
    assert list(json.loads((out / "tagger-scores.json").read_text())["groups"]["language"]) == [
        "en",
        "es",
        "pt",
    ]
    events(out / "coded.parquet", project / "at-once.parquet")
    assert load(out / "events.parquet") == load(project / "at-once.parquet") != []
    assert {row["month"] for row in load(out / "panel.csv")} == {
        "2024-01",
        "2024-02",
        "2024-03",
    }
    assert all(artifact.cached for made in run(project).artifacts.values() for artifact in made)


def test_a_project_may_have_only_a_tagger(prefect, project, tiny, tmp_path):
    (tmp_path / "confliflow.toml").write_text(
        f"""files = ["{project}/articles.csv"]
        pretrain = {{ base = "{tiny}" }}
        tagging = {{ file = "{project}/tags.jsonl", train = {{ epochs = 1, tagger = "bilstm" }} }}"""
    )
    assert "pretrain" not in run(tmp_path).artifacts
    assert "spans" in load(tmp_path / "output/coded.csv")[0]
    assert "Bi-LSTM-Char-CRF" in (tmp_path / "output/report.html").read_text()


def test_the_page_loads_nothing_and_markup_stays_text(opened, project):
    page, heard = opened
    assert heard == [(project / "output/report.html").as_uri()]
    assert page.inner_text("h1") == MARKUP
    assert page.locator("td").get_by_text(LABEL, exact=True).count()
    assert page.locator("b, img[src=x]").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    scores = json.loads((project / "output/scores.json").read_text())["components"]
    assert page.inner_text(".verdict strong") == f"{scores['all components']['model']['f1']:.2f}"


def test_the_filters_narrow_the_mistakes(opened):
    box = opened[0].locator(".mistakes").first

    def shown():
        rows = box.locator("article:visible").all_inner_texts()
        assert box.locator("output").inner_text() == str(len(rows))
        return rows

    everything = shown()
    box.locator("[name=side]").select_option("dev")
    box.locator("[name=label]").select_option(LABEL)
    assert 0 < len(shown()) < len(everything)
    assert all(row.startswith("who, dev") and f": {LABEL}" in row for row in shown())
    box.locator("[name=words]").fill("no such words")
    assert not shown()
    box.locator("[name=words]").fill("ONERROR")
    assert shown() and box.locator("article:visible mark").count()


def test_a_phone_and_a_printer_get_all_of_the_width(opened):
    page, _ = opened
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(media="print")
    assert not page.locator(".filters").first.is_visible()
    assert page.evaluate(
        "[...document.querySelectorAll('.browse')].every(b => b.scrollHeight <= b.clientHeight + 1)"
    )
    page.emulate_media(media="screen")
