import gzip
import io

import pytest
from warcio import StatusAndHeaders, WARCWriter

from confliflow import extract
from confliflow.crawlers.archive import Page
from confliflow.crawlers.article import read_article
from confliflow.settings import ExtractSettings, Selectors, Source
from tests.kit import load, page, prose

URL = "https://a.test/policiaca/una-nota"


def read(html, url=URL, source=None, settings=ExtractSettings(), **more):
    return read_article(
        Page(html if isinstance(html, bytes) else html.encode(), url, **more), source, settings
    )


def meta(name, content):
    return f'<meta property="{name}" content="{content}">'


def test_title_body_language_and_section():
    row = read(page("Balacera en el centro", [prose(1), prose(2)]))
    assert row["text"] == f"{prose(1)}\n{prose(2)}"
    assert (row["title"], row["language"], row["section"], row["reason"]) == (
        "Balacera en el centro",
        "es",
        "policiaca",
        None,
    )


@pytest.mark.parametrize(
    ("html", "url", "day"),
    [
        (page(byline="<span>Publicado em 03/04/2024 10:15</span>"), URL, "2024-04-03"),
        (page(byline="<div>12 de out. de 2023</div>"), URL, "2023-10-12"),
        (page(byline='<time datetime="2024-03-04">lunes</time>'), URL, "2024-03-04"),
        (
            page(
                head=meta("article:modified_time", "2024-01-09")
                + meta("article:published_time", "2019-05-02")
            ),
            URL,
            "2019-05-02",
        ),
        (
            page(
                head='<script type="application/ld+json">{"@graph": [{"@type": "NewsArticle", "dateModified": "2024-01-09", "datePublished": "2019-05-02"}]}</script>'
            ),
            URL,
            "2019-05-02",
        ),
        (
            page(
                byline='<p>Actualizado: <time datetime="2024-01-09">9 de enero de 2024</time></p>'
            ),
            URL,
            None,
        ),
        (page(), URL, None),
        (
            page(
                body=[
                    "El ataque ocurrió el 3 de mayo de 2019, dijo la fiscalía a este diario.",
                    prose(1),
                ]
            ),
            URL,
            None,
        ),
        (
            page(head=meta("article:published_time", "2024-03-20")),
            "https://a.test/2024/03/15-mortos-em-x",
            "2024-03-20",
        ),
        (page(), "https://a.test/2024/03/15-mortos-em-x", None),
        (page(), "https://a.test/2023/07/nota", None),
        (page(), "https://a.test/2023/07/09/nota", "2023-07-09"),
    ],
    ids=range(12),
)
def test_the_day_of_first_publication_or_none(html, url, day):
    assert read(html, url)["date"] == day


def test_the_day_is_the_outlets_own():
    html = page(head=meta("article:published_time", "2024-04-01T02:30:00Z"))
    assert read(html, source=Source(URL, timezone="America/Mexico_City"))["date"] == "2024-03-31"


def test_with_no_time_zone_the_domain_places_a_utc_timestamp_and_no_other():
    def day(stamp, url):
        return read(page(head=meta("article:published_time", stamp)), url)["date"]

    assert day("2024-04-01T02:30:00Z", "https://example.com.mx/nota") == "2024-03-31"
    assert day("2024-04-01T02:30:00Z", URL) == "2024-04-01"
    assert day("2024-04-01T23:30:00-07:00", "https://example.com.mx/nota") == "2024-04-01"


def test_a_wrong_charset_header_does_not_win():
    html = page(body=["La “extorsión” creció. " + prose(1)], head='<meta charset="windows-1252">')
    assert read(html.encode("cp1252"), content_type="text/html; charset=UTF-8")["text"].startswith(
        "La “extorsión”"
    )


def test_teasers_and_links_inside_the_body_are_left_out():
    teasers = ["Le puede interesar: otra nota del día", '<a href="/b">Un titular de otra nota</a>']
    assert read(page(body=[prose(1), *teasers, prose(2)]))["text"] == f"{prose(1)}\n{prose(2)}"


def test_a_body_that_an_advertisement_cuts_in_two_is_whole():
    parts = (f'<div><div class="article__body"><p>{prose(n, 300)}</p></div></div>' for n in (1, 2))
    html = page(body=[], byline="<div>Publicidad</div>".join(parts))
    assert read(html)["text"] == f"{prose(1, 300)}\n{prose(2, 300)}"


def test_a_brief_has_each_paragraph_once():
    brief = ["La policía detuvo anoche a dos hombres en el centro.", "Llevaban un arma de fuego."]
    assert read(page(body=brief))["text"].split("\n") == brief


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            ["Un hombre fue detenido anoche...", "Suscríbete para seguir leyendo esta nota."],
            "paywall",
        ),
        (
            [
                "Utilizamos cookies propias y de terceros para mejorar nuestros servicios y la publicidad."
            ],
            "cookie notice",
        ),
        ([], "no text"),
    ],
)
def test_a_page_that_is_no_article_is_rejected_with_the_reason(body, reason):
    assert read(page(body=body))["reason"] == reason


def test_a_sources_own_selectors_win():
    html = page(
        byline=f'<b id="t">Otro</b><i id="d">5 de mayo de 2020</i><div id="x"><p>{prose(7)}</p><p>Fin <b>real</b>.</p></div>'
    )
    row = read(html, source=Source(URL, selectors=Selectors("#t", "#d", "#x")))
    assert (row["title"], row["date"], row["text"]) == (
        "Otro",
        "2020-05-05",
        f"{prose(7)}\nFin real.",
    )


def test_newspaper3k_is_told_the_language():
    assert (
        prose(1)
        in read(page(body=[prose(1), prose(2)]), settings=ExtractSettings("newspaper3k"))["text"]
    )


def test_each_kind_of_warc_record_is_read_or_accounted_for(tmp_path):
    body, ok = (
        page().encode(),
        StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1"),
    )
    with (tmp_path / "a.warc").open("wb") as file:
        writer = WARCWriter(file, gzip=False)

        def write(url, kind, **more):
            writer.write_record(
                writer.create_warc_record(url, kind, io.BytesIO(body), len(body), **more)
            )

        write("http://a.test/1", "response", http_headers=ok)
        write("http://a.test/2", "resource", warc_content_type="text/html")
        write(
            "http://a.test/3",
            "response",
            http_headers=ok,
            warc_headers_dict={"WARC-Truncated": "length"},
        )
        write("metadata://a.test/log", "resource", warc_content_type="text/plain")
        writer.write_record(
            writer.create_revisit_record(
                "http://a.test/1", "sha1:A", "http://a.test/1", "2024-01-01T00:00:00Z", ok
            )
        )
    tally = extract(tmp_path / "a.warc", tmp_path / "out.csv")
    assert [row["url"][-1] for row in load(tmp_path / "out.csv")] == ["1", "2"]
    assert tally.rejected == {
        "cut short in the archive": 1,
        "unchanged since an earlier capture": 1,
    }


def test_the_text_of_a_pdf():
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure, file = Figure(), io.BytesIO()
    figure.text(
        0.1, 0.5, "El informe documenta doce casos de\ndesaparición forzada en la región norte."
    )
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format="pdf", metadata={"Title": "Informe anual"})
    row = read(file.getvalue())
    assert (
        row["text"] == "El informe documenta doce casos de desaparición forzada en la región norte."
    )
    assert (row["title"], row["date"]) == ("Informe anual", None)
    assert read(b"%PDF-1.4 broken")["reason"].startswith("unreadable")


def test_many_saved_pages_keep_their_order_across_processes(tmp_path):
    (tmp_path / "pages").mkdir()
    for number in range(320):
        html = page(f"Nota número {number}", [] if number == 7 else None)
        (tmp_path / "pages" / f"{number:03}.html.gz").write_bytes(gzip.compress(html.encode()))
    tally = extract(tmp_path / "pages", tmp_path / "out.parquet", rejects=tmp_path / "no.csv")
    assert [row["title"] for row in load(tmp_path / "out.parquet")] == [
        f"Nota número {n}" for n in range(320) if n != 7
    ]
    assert tally.rejected == {"no text": 1}
    assert load(tmp_path / "no.csv")[0]["origin"].endswith("007.html.gz")
