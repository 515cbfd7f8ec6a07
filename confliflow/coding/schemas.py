"""The columns of the events and the panel. The codebook and Stata's labels are made from these."""

import pyarrow as pa

TEXT, NAMES, WHOLE, REAL = pa.string(), pa.list_(pa.string()), pa.int64(), pa.float64()

Columns = dict[str, tuple[pa.DataType, str]]

EVENTS: Columns = {
    "event_id": (TEXT, "Stays the same as the corpus grows"),
    "date": (TEXT, "YYYY-MM-DD, or YYYY-MM or YYYY when no more is known"),
    "date_precision": (TEXT, "day, week, month, year, or published if the text gives no time"),
    "date_first": (TEXT, "The earliest day on which it can have happened"),
    "date_last": (TEXT, "The latest day on which it can have happened"),
    "date_words": (TEXT, "The words that the date was read from"),
    "who": (NAMES, "Actor labels"),
    "what": (NAMES, "Action labels"),
    "where": (NAMES, "The article's place labels that fit this event"),
    "place": (TEXT, "The place as the text names it"),
    "country": (TEXT, "ISO 3166-1 alpha-2 code, blank if unknown or ambiguous"),
    "region": (TEXT, "ISO 3166-2 code of the first-level division"),
    "town": (TEXT, "The town's name in GeoNames"),
    "latitude": (REAL, "Of the town"),
    "longitude": (REAL, "Of the town"),
    "trigger": (TEXT, "The word that a tagger marked as the event"),
    "actors": (NAMES, "People and organisations that a tagger marked in the passage"),
    "passage": (TEXT, "The sentences that tell the event"),
    "passage_source": (TEXT, "The id of the article that holds the passage"),
    "passage_start": (WHOLE, "The passage's first character in that article's text"),
    "passage_end": (WHOLE, "The character after its last"),
    "n_sources": (WHOLE, "The number of articles that report the event"),
    "sources": (NAMES, "Their ids"),
    "outlets": (NAMES, "Their outlets"),
    "urls": (NAMES, "Their addresses"),
    "first_published": (TEXT, "The day of the earliest of them"),
    "model_id": (TEXT, "The model that coded the passage"),
    "reports": (NAMES, "Keys by which a later run knows this event again"),
}
# Sentences of the articles belong to the outlets.
ARTICLE_TEXT = ("passage",)

PANEL: Columns = {
    "place": (TEXT, "As in the coded table; (all) in a total over places"),
    "month": (TEXT, "YYYY-MM; (all) in a total over time"),
    "week": (TEXT, "ISO week, YYYY-Www; (all) in a total over time"),
    "label": (TEXT, "What is counted"),
    "articles": (WHOLE, "Coded rows seen in this place and period"),
    "count": (WHOLE, "Of those, the rows given the label; blank if there was no coverage"),
    "estimate": (REAL, "The count corrected by the audit; blank without an audit"),
    "low": (REAL, "Lower end of the estimate's 95% interval"),
    "high": (REAL, "Upper end of the estimate's 95% interval"),
    "audited": (WHOLE, "Audited rows in this place and period"),
    "status": (TEXT, "covered, partial or missing"),
    "coverage": (REAL, "Share of the days on which the place's outlets were being read"),
    "component": (TEXT, "The column that the label comes from"),
}

COVERAGE: Columns = {
    "news_outlet": (TEXT, "The outlet"),
    "date": (TEXT, "The day"),
    "articles": (WHOLE, "Its articles of that day; blank if it was not being read"),
    "status": (TEXT, "covered or missing"),
}


def schema_of(columns: Columns) -> pa.Schema:
    return pa.schema([(name, kind) for name, (kind, _) in columns.items()])
