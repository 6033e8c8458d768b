"""Which language to reply in. Told "in their language" by an English note, a model often keeps to English."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_SURE = 0.6
_CHARACTERS_READ, _TURNS_READ = 400, 6


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_of(user_texts: Sequence[str]) -> str | None:
    """Its ISO 639 code, from the latest message that shows it: "ok" does not."""
    for text in reversed(user_texts[-_TURNS_READ:]):
        code, probability = _identifier().classify(text[:_CHARACTERS_READ])
        if probability >= _SURE:
            return str(code)
    return None
