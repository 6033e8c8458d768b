"""How good a draft of a sentence is likely to be: a linear model, fitted by benchmarks/fit_ranker.py."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.reply import faults
from app.reply.samples import Likeness, factuality
from knowledge_index.corpus import Turn
from knowledge_index.encoder import Encoder, Floats

WEIGHTS_FILE = Path(__file__).with_name("ranker.json")

_ENOUGH_LIKENESS = 0.35


class Fluency(NamedTuple):
    """Log-probabilities under the steered model."""

    start: float
    """Of the words that the draft was made to start with, together."""
    mean: float
    lowest: float
    """Of the tokens after them."""


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS_FILE.read_text("utf-8"))
    return weights


class Ranker:
    """For one conversation."""

    def __init__(
        self,
        encoder: Encoder,
        turns: Sequence[Turn],
        story: Floats,
        valence: float,
        likeness: Likeness | None,
    ) -> None:
        self._encoder, self._story, self._valence = encoder, story, valence
        self._replies = likeness.replies if likeness else story[None]
        told = " ".join(text for role, text in turns if role == "user")
        self._told, self._last = faults.stems_of(told), faults.stems_of(turns[-1].content)
        self._listener = (
            faults.stems_of(" ".join(text for role, text in turns if role != "user")) - self._told
        )
        self._told_words = faults.words_of(told)
        self._follows_up, self._past = len(turns) > 1, faults.tense(told)

    def score(self, before: Sequence[str], drafts: Sequence[tuple[str, Fluency]]) -> list[float]:
        """Expected grades, from 0 (wrong) to 3 (good and specific)."""
        weights = _weights()
        return [
            sum(weights.get(name, 0.0) * value for name, value in features.items())
            for features in self.describe(before, drafts)
        ]

    def describe(
        self, before: Sequence[str], drafts: Sequence[tuple[str, Fluency]]
    ) -> list[dict[str, float]]:
        vectors = self._encoder.encode([*(text for text, _ in drafts), *before])
        own, earlier = vectors[: len(drafts)], vectors[len(drafts) :]
        # What several drafts say is likelier to be in the story than what one says alone.
        agreement = ((own @ own.T).sum(axis=1) - 1) / max(len(own) - 1, 1)
        return [
            self._measures(before, text, fluency, vector, earlier)
            | self._wording(text)
            | {"any:agreement": 5 * float(agreed)}
            for (text, fluency), vector, agreed in zip(drafts, own, agreement, strict=True)
        ]

    def _measures(
        self, before: Sequence[str], text: str, fluency: Fluency, vector: Floats, earlier: Floats
    ) -> dict[str, float]:
        words, stems, written = (
            faults.words_of(text),
            faults.stems_of(text),
            faults.stems_of(" ".join(before)),
        )
        added = [factuality(stem) for stem in stems - self._told]
        to_story, to_replies = float(vector @ self._story), self._replies @ vector
        measures = {
            "constant": 1.0,
            "start": max(fluency.start, -10.0) / 3,
            "mean": fluency.mean,
            "lowest": fluency.lowest / 2,
            "length": len(words) / 10,
            "overlong": max(len(words) - 14, 0) / 10,
            "clauses": text.count(",") + words.count("and") + words.count("but"),
            "story": 4 * min(to_story, _ENOUGH_LIKENESS),
            "echo": 4 * max(to_story - _ENOUGH_LIKENESS, 0.0),
            "samples_mean": 6 * float(to_replies.mean()),
            "samples_best": 4 * float(to_replies.max()),
            "repeats": 4 * float(np.max(earlier @ vector, initial=0.0)),
            "repeats_words": len(stems & written),
            "picks_up": bool(stems & self._told - written),
            "picks_up_last": bool(stems & self._last - written),
            "copies": faults.shares_run(words, self._told_words, 3),
            "listeners_words": len(stems & self._listener),
            "adds_nothing": not added,
            "adds_facts": sum(share**2 for share in added),
            "adds_a_fact": max(added, default=0.0),
            "mood": faults.mood(text) * self._valence,
            "tense": faults.tense(text) * self._past,
            "flat": faults.is_flat(text),
            "follows_up": self._follows_up,
            "sure": abs(self._valence),
        }
        kind = "question" if text.endswith("?") else "statement" if before else "opening"
        return {
            f"{scope}:{name}": float(value) for scope in ("any", kind) for name, value in measures.items()
        }

    def _wording(self, text: str) -> dict[str, float]:
        """The person's own words are all one word here, so that phrases are learnt and topics are not."""
        words = ["_" if faults.stems_of(word) & self._told else word for word in faults.words_of(text)]
        return (
            {f"word:{word}": 1.0 for word in words}
            | {f"pair:{first} {second}": 1.0 for first, second in pairwise(["^", *words, "$"])}
            | {f"valence:{word}": self._valence for word in words}
        )
