"""The thesis's filter: relevant against irrelevant keyword matches (Yang 2023, section 4.2)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from confliflow.articles import divide
from confliflow.files import Place, Places
from confliflow.preprocessing.keywords import Keyword, Matcher, load_keywords
from confliflow.progress import track
from confliflow.settings import FilterSettings
from confliflow.tables import check_output, read_tables, table_writer, texts_of, with_columns
from confliflow.tally import Tally

# A headline cannot hold many hits: a text needs at most one, plus one for each this many words.
WORDS_PER_NEEDED_HIT = 60


@dataclass(frozen=True)
class Evidence:
    """The hits that count in one text."""

    relevant: list[str]
    irrelevant: list[str]
    words: int

    def objection(self, settings: FilterSettings) -> str | None:
        needed = min(settings.min_relevant, 1 + self.words // WORDS_PER_NEEDED_HIT)
        if not self.words:
            return "no text"
        if len(self.relevant) < needed:
            return "too few relevant keywords"
        if len(self.relevant) < settings.min_ratio * len(self.irrelevant):
            return "too many irrelevant keywords"
        return None


def weigh(matcher: Matcher, batch: pa.Table, text: str) -> list[Evidence]:
    """The evidence in each row's title and text."""
    titles = texts_of(batch, "title") if text != "title" else [""] * len(batch)
    bodies = texts_of(batch, text)
    texts = [
        f"{title}\n{body}" if body.strip() else ""
        for title, body in zip(titles, bodies, strict=True)
    ]
    return list(map(_evidence, *matcher.hits(texts)))


def _evidence(hits: Sequence[Keyword], words: int) -> Evidence:
    irrelevant = [hit.name for hit in hits if not hit.relevant]
    plain = [hit.name for hit in hits if hit.relevant and not hit.ambiguous]
    relevant = plain if len(plain) < len(irrelevant) else [h.name for h in hits if h.relevant]
    return Evidence(relevant, irrelevant, words)


def filter_relevant(
    articles: Places,
    out: Place,
    settings: FilterSettings = FilterSettings(),
    *,
    rejects: Place | None = None,
    text: str = "text",
) -> Tally:
    """Keep the relevant rows. Every row gets its hits, and a rejected one its `reason`."""
    check_output(out, rejects)
    matcher = Matcher(load_keywords(settings))
    rows, rejected = 0, Counter[str]()
    with table_writer(out) as writer, table_writer(rejects) as rejects_writer:
        for batch in track(read_tables(articles, [text]), "filtering", "rows", size=len):
            rows += len(batch)
            evidence = weigh(matcher, batch, text)
            hits = {
                "relevant_hits": pa.array([e.relevant for e in evidence], pa.list_(pa.string())),
                "irrelevant_hits": pa.array(
                    [e.irrelevant for e in evidence], pa.list_(pa.string())
                ),
            }
            reasons = [e.objection(settings) for e in evidence]
            kept, dropped = divide(with_columns(batch, hits), reasons)
            rejected.update(filter(None, reasons))
            writer.add(kept)
            rejects_writer.add(dropped)
    return Tally(rows, writer.rows, rejected)
