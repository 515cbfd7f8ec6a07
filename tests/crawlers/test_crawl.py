import gzip
import os
import random
import signal
import subprocess
import sys
from datetime import date
from itertools import pairwise

import psutil
import pytest

from confliflow import crawl, extract
from confliflow.settings import CrawlSettings, Source
from tests.kit import command, feed, listing, load, page, sitemap, still_running


@pytest.fixture
def crawled(tmp_path):
    """Crawl with a state, and give the paths of the articles, and the tally."""

    def run(*sources, **settings):
        settings = CrawlSettings(**{"delay": 0} | settings)
        tally = crawl(sources, tmp_path / "out.jsonl", settings, state=tmp_path / "state")
        return sorted(
            "/" + row["url"].split("/", 3)[3] for row in load(tmp_path / "out.jsonl")
        ), tally

    return run


def statuses(tally):
    return [report["status"] for report in tally.figures["sources"]]


def test_a_root_leads_to_sitemaps_feeds_and_paged_sections(site, crawled, tmp_path):
    site.publish(*(f"/nota/{n}" for n in range(6)), "/privado/1")
    site.pages |= {
        "/robots.txt": f"User-agent: *\nDisallow: /privado/\nSitemap: {site.url}/index.xml",
        "/index.xml": "<sitemapindex><sitemap><loc>/a.xml.gz</loc></sitemap><sitemap><loc>/sitemap.xml?from=100</loc></sitemap></sitemapindex>",
        "/a.xml.gz": gzip.compress(sitemap(["/nota/0", "/privado/1", "/"]).encode()),
        "/sitemap.xml?from=100": (200, {"Content-Type": "text/plain"}, sitemap(["/nota/1"])),
        "/": '<link rel="alternate" type="application/rss+xml" href="/rss"><nav><a href="/policiaca/">Policiaca</a></nav>',
        "/rss": feed(["/nota/2?utm_source=rss", "/nota/0"]),
        "/policiaca/": listing(["/nota/3"], '<a href="?page=2">2</a>'),
        "/policiaca/?page=2": listing(["/nota/4"], '<a href="/policiaca/viejas">Siguiente »</a>'),
        "/policiaca/viejas": listing(["/nota/5"]),
    }
    paths, tally = crawled(site.url, contact="me@example.org")
    assert paths == [f"/nota/{n}" for n in range(6)]
    assert (tally.rejected, statuses(tally)) == ({"disallowed by robots.txt": 1}, ["finished"])
    assert len(site.requests) == len(set(site.requests))
    assert "/privado/1" not in site.requests
    assert [agent.split()[1] for agent in site.agents] == ["(+me@example.org)"]

    # The raw pages give the same articles again, with no new crawl.
    extract(tmp_path / "state", tmp_path / "again.jsonl")
    assert [r["text"] for r in load(tmp_path / "again.jsonl")] == [
        r["text"] for r in load(tmp_path / "out.jsonl")
    ]


def test_a_second_crawl_fetches_only_what_is_new(site, crawled):
    def publish(count):
        site.publish(*(f"/nota/{n}" for n in range(count)))
        newest = [f"/nota/{n}" for n in reversed(range(count))]
        for number in range(1, 7):
            more = f'<a href="/s/page/{number + 1}">más</a>' * (number < 6)
            site.pages["/s" if number == 1 else f"/s/page/{number}"] = listing(
                newest[2 * number - 2 : 2 * number], more
            )

    publish(9)
    assert len(crawled(site.url + "/s")[0]) == 9
    publish(12)
    site.requests.clear()
    assert crawled(site.url + "/s")[0] == ["/nota/10", "/nota/11", "/nota/9"]
    assert sorted(site.requests) == [
        "/nota/10",
        "/nota/11",
        "/nota/9",
        "/robots.txt",
        "/s",
        "/s/page/2",
        "/s/page/3",
    ]


def test_sections_and_dates_are_kept_to(site, crawled):
    paths = [
        "/policiaca/2024/03/05/a",
        "/policiaca/2020/03/05/b",
        "/deportes/2024/03/05/c",
        "/d",
        "/e",
    ]
    site.pages["/rss"] = feed(site.publish(*paths))
    site.pages["/d"] = page(head='<meta property="article:section" content="Policíaca">')
    site.pages["/e"] = page(head='<meta property="article:section" content="Deportes">')
    found, tally = crawled(
        Source(site.url + "/rss", sections=("policiaca",), since=date(2024, 1, 1))
    )
    assert found == ["/d", paths[0]]
    assert tally.rejected == {"outside the sections": 2, "outside the dates": 1}
    assert not {paths[1], paths[2]} & set(site.requests)


def test_nothing_leads_off_the_site(site, other_site, crawled, tmp_path):
    (tmp_path / "local.html").write_text(page())
    (away,) = other_site.publish("/nota")
    local = (tmp_path / "local.html").as_uri()
    site.publish("/privado/1")
    site.pages |= {
        "/robots.txt": f"User-agent: *\nDisallow: /privado/\nSitemap: {other_site.url}/sitemap.xml",
        "/": listing([away, local]),
        "/rss": feed([away, local, "/out", "/file", "/in", "/loop"]),
        "/out": (302, {"Location": away}, ""),
        "/file": (302, {"Location": local}, ""),
        "/in": (302, {"Location": "/privado/1"}, ""),
        "/loop": (302, {"Location": "/loop"}, ""),
    }
    paths, tally = crawled(site.url, site.url + "/rss")
    assert (paths, other_site.requests) == ([], [])
    assert tally.rejected == {
        "off the site": 1,
        "redirects off the site": 2,
        "disallowed by robots.txt": 1,
        "too many redirects": 1,
    }


def test_a_body_that_unpacks_past_the_limit_is_refused_once(site, crawled):
    site.pages["/bomb"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 40_000_000))
    site.pages["/rss"] = feed(["/bomb", *site.publish("/nota")])
    paths, tally = crawled(site.url + "/rss")
    assert (paths, tally.rejected) == (["/nota"], {"too large": 1})
    crawled(site.url + "/rss")
    assert site.requests.count("/bomb") == 1


def test_endless_calendars_and_paging_end(site, crawled):
    site.publish("/nota/1")
    site.pages["/"] = listing(["/nota/1", "/mes/1"], '<a rel="next" href="/page/2">»</a>')
    for n in range(1, 200):
        site.pages[f"/mes/{n}"] = listing([f"/mes/{n + 1}"])
        site.pages[f"/page/{n}"] = listing(["/nota/1"], f'<a rel="next" href="/page/{n + 1}">»</a>')
    assert crawled(site.url)[0] == ["/nota/1"]
    assert len(site.requests) < 12


def test_crawl_delay_and_retry_after_are_obeyed(site, crawled):
    answers = iter([(429, {"Retry-After": "2"}, ""), page()])
    site.pages |= {
        "/robots.txt": "User-agent: confliflow\nCrawl-delay: 0.4",
        "/busy": lambda: next(answers),
    }
    site.pages["/rss"] = feed(["/busy", *site.publish("/a", "/b")])
    assert crawled(site.url + "/rss")[0] == ["/a", "/b", "/busy"]
    gaps = [later - earlier for earlier, later in pairwise(site.times)]
    assert min(gaps[1:]) > 0.25
    assert gaps[site.requests.index("/busy")] > 1.9


def test_an_unreadable_robots_file_stops_its_outlet_and_no_other(site, other_site, tmp_path):
    site.pages |= {"/robots.txt": (503, {}, ""), "/rss": feed(site.publish("/a"))}
    other_site.pages["/rss"] = feed(other_site.publish("/b"))
    result = command(
        "crawl",
        site.url + "/rss",
        other_site.url + "/rss",
        "-o",
        tmp_path / "out.csv",
        "--delay",
        0,
    )
    assert set(site.requests) == {"/robots.txt"}
    assert [row["url"] for row in load(tmp_path / "out.csv")] == [other_site.url + "/b"]
    assert result.returncode == 1
    assert (
        "crawl failed" in result.stderr and "robots.txt cannot be read (HTTP 503)" in result.stderr
    )


def test_a_page_that_failed_is_fetched_later_even_if_no_longer_listed(site, crawled):
    site.pages |= {"/rss": feed(["/down", *site.publish("/a")]), "/down": (500, {}, "")}
    assert statuses(crawled(site.url + "/rss")[1]) == ["incomplete"]
    site.pages |= {"/rss": feed(["/a"]), "/down": page()}
    paths, tally = crawled(site.url + "/rss")
    assert (paths, statuses(tally)) == (["/down"], ["finished"])


def test_an_outlet_whose_links_die_or_vanish_does_not_pass_as_finished(site, crawled):
    sources = (site.url + "/rss", site.url + "/s")
    site.pages |= {"/rss": feed(site.publish("/a")), "/s": listing(site.publish("/b"))}
    assert statuses(crawled(*sources)[1]) == ["finished", "finished"]
    site.pages |= {"/rss": feed(["/a", "/x", "/y", "/z"]), "/s": listing([])}
    assert statuses(crawled(*sources)[1]) == ["incomplete", "failed"]


def test_a_crawl_that_stops_at_max_pages_says_so_and_goes_on(site, crawled):
    site.pages["/rss"] = feed(site.publish(*(f"/{n}" for n in range(7))))
    first, tally = crawled(site.url + "/rss", max_pages=4)
    assert (len(first), statuses(tally)) == (4, ["incomplete"])
    assert sorted(first + crawled(site.url + "/rss", max_pages=4)[0]) == [f"/{n}" for n in range(7)]


@pytest.mark.parametrize("index", [feed, sitemap])
def test_a_redesign_that_empties_every_body_raises_an_alert(site, crawled, tmp_path, index):
    site.pages["/rss"] = index(site.publish("/a", "/b", "/c"))
    assert crawled(site.url + "/rss")[1].figures["alerts"] == []
    assert load(tmp_path / "state" / "coverage.csv")[-1]["status"] == "covered"
    site.pages |= {
        "/rss": index(["/d", "/e", "/f"]),
        **{f"/{name}": page(body=[]) for name in "def"},
    }
    (alert,) = crawled(site.url + "/rss")[1].figures["alerts"]
    assert "only 0 of 3 new pages hold an article" in alert
    assert load(tmp_path / "state" / "coverage.csv")[-1]["status"] == "missing"


def test_after_kill_9_no_article_is_lost_or_doubled(site, crawled, tmp_path):
    paths = [f"/{n:02}" for n in range(40)]
    site.pages["/rss"] = feed(site.publish(*paths))
    for path in paths:  # heavy enough for a shard to be committed before the kill
        site.pages[path] += f"<!-- {random.Random(path).randbytes(700_000).hex()} -->"
    whole, spiders = site.pages["/32"], []

    def kill():
        site.pages["/32"] = whole
        spiders.extend(psutil.Process(crawler.pid).children())
        os.kill(crawler.pid, signal.SIGKILL)
        return whole

    site.pages["/32"] = kill
    arguments = [
        "crawl",
        site.url + "/rss",
        "-o",
        tmp_path / "out.jsonl",
        "--state",
        tmp_path / "state",
        "--delay",
        "0.05",
    ]
    crawler = subprocess.Popen([sys.executable, "-m", "confliflow", *arguments])
    assert crawler.wait(120) == -signal.SIGKILL
    assert spiders and not still_running(spiders)
    assert not (tmp_path / "out.jsonl").exists()
    assert crawled(site.url + "/rss")[0] == paths
    assert site.requests.count("/00") == 1


def test_check_previews_five_articles(site):
    site.pages["/rss"] = feed(site.publish(*(f"/{n}" for n in range(30))))
    result = command("check", site.url + "/rss", "--delay", 0)
    assert (result.returncode, result.stdout.count("240 words")) == (0, 5)
    assert len(site.requests) < 12
