import gzip

import pytest

from confliflow import ConfliflowError
from confliflow.crawlers.catalogue import catalogue, sources_of
from confliflow.crawlers.discovery import Link, is_article, read_index
from confliflow.crawlers.urls import absolute, shape_of, site_of
from tests.kit import listing, page, prose

A = "https://a.test/"


@pytest.mark.parametrize(
    ("xml", "link"),
    [
        (
            "<rss><channel><link>/no</link><item><link>/n?a=1&b=2&amp;utm_source=x#top</link><pubDate>d</pubDate></item></channel></rss>",
            Link(A + "n?a=1&b=2", "article", "d"),
        ),
        (
            '<feed xmlns="x"><entry><link rel="edit" href="/no"/><link href="/n"/><updated>u</updated></entry></feed>',
            Link(A + "n", "article", None, "u"),
        ),
        (
            '<urlset xmlns="x" xmlns:i="i" xmlns:n="n"><url><i:image><i:loc>/no</i:loc></i:image><loc> /n </loc><n:news><n:publication_date>d</n:publication_date></n:news></url></urlset>',
            Link(A + "n", "article", "d"),
        ),
        (
            "\n<sitemapindex><sitemap><loc><![CDATA[/s?a=1&b=2]]></loc><lastmod>u</lastmod></sitemap></sitemapindex>",
            Link(A + "s?a=1&b=2", "index", None, "u"),
        ),
        (A + "n\n", Link(A + "n", "page")),
    ],
    ids=["rss", "atom", "news sitemap", "index", "text"],
)
def test_each_kind_of_index(xml, link):
    assert read_index(xml.encode(), A) == read_index(gzip.compress(xml.encode()), A) == [link]


def test_an_entity_reads_no_local_file(tmp_path):
    (tmp_path / "secret").write_text("secret")
    xml = f'<!DOCTYPE u [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]><urlset><url><loc>/n&e;</loc></url></urlset>'
    assert read_index(xml.encode(), A) == [Link(A + "n", "page")]


@pytest.mark.parametrize(
    "link",
    [
        "file:///a",
        "javascript:f()",
        "mailto:a@a.test",
        "ftp://a.test/",
        "http://[",
        "http://a.test:x/",
    ],
)
def test_only_web_addresses_are_followed(link):
    assert absolute(link, A) is None


def test_a_site_is_its_registered_domain_and_port():
    assert site_of("http://rss.example.com.mx/") == site_of("https://www.example.com.mx/")
    assert site_of("https://a.com.mx/") != site_of("https://b.com.mx/")
    assert site_of("https://a.blogspot.com/") != site_of("https://b.blogspot.com/")
    assert site_of("http://127.0.0.1:81/") != site_of("http://127.0.0.1:82/")


@pytest.mark.parametrize(
    "path", ["a/b/a/b/a/b", "tag/robo", "foto.JPG", "x" * 1001, "aviso-de-privacidad"]
)
def test_traps_and_furniture_are_not_fetched(path):
    assert shape_of(A + path) == "other"


def test_content_tells_an_article_from_a_section_with_teasers():
    teasers = "".join(
        f'<div><a href="/{n}">Un titular de la sección</a><p>{prose(n, 30)}</p></div>'
        for n in range(10)
    )
    assert is_article(page(), "unknown")
    assert not is_article(listing([], teasers), "unknown")
    assert not is_article(listing([], teasers), "article")


def test_the_catalogue_is_picked_from_by_country_and_kind():
    assert [o.name for o in catalogue(["brazil"], ["news"])] == ["El País Brasil", "UOL", "Veja"]
    assert len(catalogue()) - len(sources_of(catalogue())) == 15
    with pytest.raises(ConfliflowError, match="Did you mean 'Honduras'"):
        catalogue(["Hondura"])
