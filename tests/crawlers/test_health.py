from collections import Counter

from confliflow.crawlers.health import alerts, coverage


def crawl(day, pages, readable=None, problem=None):
    report = {
        "url": "u",
        "outlet": "a",
        "status": "failed" if problem else "finished",
        "problem": problem,
    }
    counts = {"pages": pages, "read": pages, "readable": pages if readable is None else readable}
    return {"time": f"2024-03-{day:02}T06:00:00+00:00", "sources": [report | counts]}


def test_a_quiet_day_is_zero_and_a_day_without_a_sound_crawl_is_missing():
    crawls = [crawl(1, 5), crawl(2, 0), crawl(3, 2), crawl(6, 9, readable=0), crawl(7, 0)]
    rows = coverage(crawls, Counter({("a", "2024-03-01"): 5, ("a", "2024-03-03"): 2})).to_pylist()
    assert [(row["articles"], row["status"]) for row in rows] == [
        (5, "covered"),
        (0, "covered"),
        (2, "covered"),
        *[(None, "missing")] * 4,
    ]


def test_an_outlet_that_falls_silent_raises_an_alert_until_it_is_back():
    usual = [crawl(1, 900), crawl(2, 40), crawl(3, 40)]
    assert alerts(usual) == []
    assert alerts([*usual, crawl(4, 0)]) == ["a: 0 new pages, where about 40 are usual."]
    assert alerts([*usual, crawl(4, 0), crawl(5, 70)]) == []


def test_a_second_crawl_on_one_day_is_not_silence():
    assert alerts([crawl(1, 900), crawl(2, 40), crawl(3, 40), crawl(3, 0)]) == []
