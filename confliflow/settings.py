"""The settings of each stage. Plain dataclasses, so that model code needs no pydantic."""

import zoneinfo
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints
from urllib.parse import urlsplit

from confliflow.errors import ConfliflowError, suggest

MBERT = "google-bert/bert-base-multilingual-cased"
DISTILMBERT = "distilbert/distilbert-base-multilingual-cased"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

DateOrder = Literal["day-first", "month-first"]
Extractor = Literal["trafilatura", "newspaper3k"]
Preset = Literal["default", "thesis"]
TrainPreset = Literal["default", "3m", "thesis", "triggers"]
AdapterForm = Literal["one-pass", "se", "pal", "none"]
Loss = Literal["cross-entropy", "focal"]
PropagatedUse = Literal["if-better", "always", "never"]
Scheme = Literal["joint", "monolingual", "zero-shot", "targeted"]
TaggerForm = Literal["crf", "softmax", "bilstm"]
BaselineKind = Literal["tfidf", "svm", "commonest"]
Metric = Literal["f1", "micro_f1", "macro_f1"]
KeywordList = Literal["default", "thesis", "none"]


def at_least(settings: object, **minimums: float) -> None:
    for name, minimum in minimums.items():
        value = getattr(settings, name)
        if value is not None and not value >= minimum:
            raise ConfliflowError(f"{name} is {value}, but must be at least {minimum}.")


def settle(settings: object) -> None:
    """Take settings as people write them: a choice in any case, one name for a list of names."""
    for name, kind in get_type_hints(type(settings)).items():
        value = getattr(settings, name)
        choices = [c for part in (kind, *get_args(kind)) for c in get_args(part) if type(c) is str]
        if get_origin(kind) is tuple:
            value = as_tuple(value)
        elif choices and value is not None and (value := str(value).lower()) not in choices:
            raise ConfliflowError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
        object.__setattr__(settings, name, value)


def as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, str | Path) else tuple(values)


@dataclass(frozen=True)
class Selectors:
    """CSS selectors for an outlet whose pages the general extractor misreads."""

    title: str | None = None
    date: str | None = None
    text: str | None = None

    def __post_init__(self) -> None:
        for selector in filter(None, vars(self).values()):
            import soupsieve

            try:
                soupsieve.compile(selector)
            except (soupsieve.SelectorSyntaxError, NotImplementedError):
                raise ConfliflowError(f"{selector!r} is not a valid CSS selector.") from None


@dataclass(frozen=True)
class Source:
    """A site root, section, feed or sitemap, and what is known of its outlet."""

    url: str
    name: str | None = None
    country: str | None = None
    language: str | None = None
    timezone: str | None = None
    sections: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    selectors: Selectors = Selectors()

    def __post_init__(self) -> None:
        settle(self)
        try:
            address = urlsplit(self.url)
            valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise ConfliflowError(f"{self.url!r} is not an http:// or https:// address.")
        check_timezone(self.timezone)
        if self.since and self.until and self.since > self.until:
            raise ConfliflowError(f"since ({self.since}) is after until ({self.until}).")

    @property
    def outlet(self) -> str:
        return self.name or outlet_of(self.url)


def distinct_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    """The first source for each address."""
    first: dict[str, Source] = {}
    for source in sources:
        first.setdefault(source.url.rstrip("/"), source)
    return tuple(first.values())


def outlet_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower().removeprefix("www.")


def check_timezone(name: str | None) -> None:
    if name is None:
        return
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        choices = suggest(name, sorted(zoneinfo.available_timezones()))
        raise ConfliflowError(f"Unknown time zone {name!r}. {choices}") from None


@dataclass(frozen=True)
class CrawlSettings:
    contact: str | None = None
    delay: float = 1.0
    max_pages: int = 10_000

    def __post_init__(self) -> None:
        at_least(self, delay=0, max_pages=1)
        if self.contact and not (self.contact.isascii() and self.contact.isprintable()):
            raise ConfliflowError("contact must be an e-mail or web address in plain ASCII.")


@dataclass(frozen=True)
class ExtractSettings:
    extractor: Extractor = "trafilatura"
    timezone: str | None = None

    def __post_init__(self) -> None:
        settle(self)
        check_timezone(self.timezone)


@dataclass(frozen=True)
class CleanSettings:
    text: str = "text"
    date_order: DateOrder | None = None
    language: str = "es"  # the side of a translation memory to read

    def __post_init__(self) -> None:
        settle(self)


@dataclass(frozen=True)
class FilterSettings:
    keywords: KeywordList = "default"
    relevant: Path | None = None
    irrelevant: Path | None = None
    min_relevant: int = 3
    min_ratio: float = 1.5

    def __post_init__(self) -> None:
        settle(self)
        at_least(self, min_relevant=0, min_ratio=0)


@dataclass(frozen=True)
class LabelSettings:
    """Which columns to read. With no `columns`, every column that holds lists is one."""

    columns: tuple[str, ...] = ()
    text: str = "text"
    codebook: Path | None = None

    def __post_init__(self) -> None:
        settle(self)


@dataclass(frozen=True)
class PretrainSettings:
    """Training ends at the first limit that it reaches; with none, at 1,000 steps or 2 epochs."""

    base: str = MBERT
    steps: int | None = None  # in a project, 0 leaves the base as it is
    tokens: int | None = None
    epochs: float | None = None
    minutes: float | None = None
    batch_tokens: int = 4096
    length: int = 512
    learning_rate: float = 5e-5
    preset: Preset = "default"
    whole_words: bool = False
    new_vocabulary: int | None = None  # its size; the model then starts from random weights
    general: Path | None = None  # a table of text from outside the field, to show forgetting
    seed: int = 0

    def __post_init__(self) -> None:
        settle(self)
        at_least(self, steps=0, tokens=1, epochs=0.001, minutes=0.001, length=8, batch_tokens=8)
        at_least(self, learning_rate=1e-9, new_vocabulary=100, seed=0)


@dataclass(frozen=True)
class PropagateSettings:
    neighbours: int = 10
    min_confidence: float = 0.5
    max_articles: int | None = None

    def __post_init__(self) -> None:
        at_least(self, neighbours=1, min_confidence=0, max_articles=1)


@dataclass(frozen=True)
class SampleSettings:
    size: int = 100
    candidates: int = 2000  # a random sample of the corpus, to pick from
    seed: int = 0

    def __post_init__(self) -> None:
        at_least(self, size=1, candidates=1, seed=0)


@dataclass(frozen=True)
class TrainSettings:
    """What is None comes from the preset, or else from the size and length of the texts."""

    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    length: int | None = None
    seed: int = 0
    preset: TrainPreset = "default"
    adapters: AdapterForm | None = None
    lexicon: bool | None = None
    loss: Loss = "cross-entropy"
    frozen_layers: int | None = None
    adapters_only: bool = False
    propagated: PropagatedUse = "if-better"
    keep_copies: bool = False
    scheme: Scheme = "joint"
    source_language: str = "en"
    target_language: str | None = None
    tagger: TaggerForm = "crf"
    vectors: tuple[Path, ...] = ()  # .vec files, for the Bi-LSTM

    def __post_init__(self) -> None:
        at_least(self, epochs=1, batch_size=1, learning_rate=1e-9, length=8, seed=0)
        at_least(self, frozen_layers=0)
        settle(self)
        if self.scheme in ("monolingual", "targeted") and not self.target_language:
            raise ConfliflowError(f"The scheme {self.scheme!r} needs a target language.")

    @property
    def languages(self) -> tuple[str, ...]:
        """Those that the scheme learns from. None are named if it learns from all."""
        source, target = self.source_language.lower(), (self.target_language or "").lower()
        named = {"monolingual": (target,), "zero-shot": (source,), "targeted": (source, target)}
        return named.get(self.scheme, ())


@dataclass(frozen=True)
class PredictSettings:
    max_articles: int | None = None
    int8: bool = True  # where the processor has instructions for it

    def __post_init__(self) -> None:
        at_least(self, max_articles=1)
