"""The training schemes of M'hamdi et al. 2019, section 3.2: which languages a model learns from."""

from collections.abc import Sequence

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import Place
from confliflow.settings import TrainSettings

OTHER_LANGUAGE = "in a language outside the scheme"


def within_scheme(
    faults: list[str | None],
    languages: Sequence[str | None],
    settings: TrainSettings,
    source: Place,
) -> list[str | None]:
    """The rows' faults, with one more for those that the scheme leaves out, in dev too."""
    if not settings.languages:
        return faults
    codes = [(code or "").strip().lower() for code in languages]
    if not any(codes):
        raise ConfliflowError(
            f"{source}: the scheme {settings.scheme!r} needs a `language` column."
        )
    for wanted in settings.languages:
        if wanted not in codes:
            hint = suggest(wanted, sorted(set(filter(None, codes))))
            raise ConfliflowError(f"{source} has no row in the language {wanted!r}. {hint}")
    return [
        fault or (None if code in settings.languages else OTHER_LANGUAGE)
        for fault, code in zip(faults, codes, strict=True)
    ]
