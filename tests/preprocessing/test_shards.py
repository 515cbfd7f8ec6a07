import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from confliflow import clean
from confliflow.preprocessing.shards import write_shards
from confliflow.tables import in_batches
from tests.kit import load, prose, save


def crawled(crawl, numbers):
    origin = f"pages/diario/{crawl:06}-0001.warc.gz"
    return [{"id": f"{crawl}-{n}", "origin": origin, "news_outlet": "Diario"} for n in numbers]


def shards(folder, rows, size, batch=7):
    return write_shards(map(pa.Table.from_pylist, in_batches(rows, batch)), size, folder)


@given(st.lists(st.integers(0, 12), max_size=4), st.integers(2, 20), st.integers(1, 15))
def test_shards_hold_every_row_and_a_new_crawl_changes_none(tmp_path_factory, sizes, size, batch):
    folder = tmp_path_factory.mktemp("shards")
    rows = [row for crawl, count in enumerate(sizes) for row in crawled(crawl, range(count))]
    before = shards(folder, rows, size, batch)
    assert [row for name in before for row in load(folder / name)] == rows
    assert shards(folder, rows + crawled(9, range(3)), size)[: len(before)] == before


def test_dropping_a_row_changes_only_its_own_shard(tmp_path):
    rows = crawled(0, range(200))
    before = shards(tmp_path, rows, 10)
    assert len(before) > 10 and len(set(shards(tmp_path, rows[1:], 10)) - set(before)) <= 1


def test_a_later_crawl_never_changes_the_text_of_an_earlier_article(tmp_path):
    line = "Siga todas las noticias en nuestro canal."
    rows = crawled(1, range(2)) + crawled(2, range(8))
    rows = [row | {"text": f"{prose(row['id'])}\n{line}"} for row in rows]
    clean(save(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl")
    assert [line in row["text"] for row in load(tmp_path / "out.jsonl")] == [True] * 2 + [False] * 8


def test_a_new_table_changes_no_shard_and_tiny_tables_share_one(tmp_path):
    def shards(origins):
        rows = pa.table({"id": list(map(str, range(len(origins)))), "origin": origins})
        return write_shards([rows], 10_000, tmp_path)

    assert shards(["a.csv"] * 300 + ["b.csv"] * 10)[:-1] == shards(["a.csv"] * 300)
    assert len(shards([f"{number}.json" for number in range(300)])) == 2
