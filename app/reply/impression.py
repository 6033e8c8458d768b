"""The language model's own sense of whether the news is good, as a check on the emotion model.

A classifier reads "I had everything ready for them. Oh well" as `prepared`, and the reply would cheer.
"""

from dataclasses import replace

import numpy as np

from knowledge_index import Evidence, Pack
from steering import Engine, Plan

_GLAD = ("That's great", "I'm so glad", "Congratulations", "Wow", "How lovely")
_SORRY = ("That's tough", "I'm so sorry", "Oh no", "Ugh", "No wonder")
# In log-odds. Chat models condole too readily, and large ones are too sure.
_HABIT, _SUREST, _WEIGHT = 0.5, 5.0, 0.7
# Lets a label that the emotion model had ruled out come back.
_FLOOR = 0.02


async def read_impression(engine: Engine, prompt: list[int], plan: Plan = ()) -> float:
    """The log-odds that the model, with no tone, would open with gladness and not with sympathy."""
    scores = await engine.score(
        prompt, [engine.model.chat.encode_reply(text) for text in (*_GLAD, *_SORRY)], plan
    )
    return float(scores[: len(_GLAD)].logsumexp(0) - scores[len(_GLAD) :].logsumexp(0))


def with_impression(evidence: Evidence, pack: Pack, impression: float) -> Evidence:
    """The evidence for the reply: the pleasant and the unpleasant labels are weighed again."""
    traits = [pack.manifest.traits.get(label) for label in pack.labels]
    sides = np.sign([known.valence or 0.0 if known else 0.0 for known in traits])
    factors = np.exp(sides * _WEIGHT * np.clip(impression + _HABIT, -_SUREST, _SUREST) / 2)
    factors[sides == 0] = factors.max()  # Small talk is neither, and must not lose to both.
    probabilities = (evidence.probabilities + _FLOOR / len(sides)) * factors
    vote = {label: share * float(factors[pack.labels.index(label)]) for label, share in evidence.vote.items()}
    return replace(
        evidence,
        probabilities=(probabilities / probabilities.sum()).astype(np.float32),
        vote={label: share / sum(vote.values()) for label, share in vote.items()},
    )
