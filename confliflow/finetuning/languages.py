"""The training schemes of M'hamdi et al. 2019, section 3.2: which languages a model learns from."""

from collections.abc import Sequence

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import Place
from confliflow.settings import TrainSettings

OTHER_LANGUAGE = "in a language outside the scheme"


def outside_scheme(
    languages: Sequence[str | None], settings: TrainSettings, source: Place
) -> list[bool]:
    """For each row, whether the scheme leaves it out. That goes for dev rows too."""
    if not settings.languages:
        return [False] * len(languages)
    codes = [(code or "").strip().lower() for code in languages]
    if not any(codes):
        raise ConfliflowError(
            f"{source}: the scheme {settings.scheme!r} needs a `language` column."
        )
    for wanted in settings.languages:
        if wanted not in codes:
            hint = suggest(wanted, sorted(set(filter(None, codes))))
            raise ConfliflowError(f"{source} has no row in the language {wanted!r}. {hint}")
    return [code not in settings.languages for code in codes]
