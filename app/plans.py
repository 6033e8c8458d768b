"""From a request's evidence to the engine's steering plans."""

from collections.abc import Mapping

import numpy as np
import torch

from app.job import Job
from app.tuning import Tuning
from app.tuning.label import THESIS_LAYERS, as_weights
from app.tuning.reply import reply_layers
from knowledge_index import Evidence
from steering import Plan, modulate
from steering.directions import layers_from_end
from steering.plan import OPEN_END

# A voice, or a model that is guided, already fits the tone to the story.
# The whole calibrated dose on top of it garbles the facts.
_TONE_UNDER_A_VOICE = 0.5
# Styles add up to at most this many times the calibrated dose. Beyond it the text falls apart.
_STRONGEST_STYLE = 1.5


def fluent_strengths(asked: Mapping[str, float]) -> dict[str, float]:
    """As asked up to a total of 1. From there on, more gives ever less."""
    total, headroom = sum(map(abs, asked.values())), _STRONGEST_STYLE - 1
    share = 1.0 if total <= 1 else (1 + headroom * (total - 1) / total) / total
    return {name: share * strength for name, strength in asked.items()}


class Planner:
    def __init__(
        self, job: Job, evidence: Evidence, labels: list[str], tuning: Tuning, *, voiced: bool = False
    ) -> None:
        self._job, self._tuning = job, tuning
        self._method = method = job.method
        vote = as_weights(evidence.vote, labels)
        guides = {
            "vote": vote,
            "classifier": evidence.probabilities,
            "both": (vote + evidence.probabilities) / 2,
        }
        weights = as_weights({job.given_label: 1.0}, labels) if job.given_label else guides[method.guidance]
        # A control for experiments: each label gets the prototype of another.
        weights = np.roll(weights, len(labels) // 2) if method.shuffle_prototypes else weights
        self._weights = torch.from_numpy(weights)

        self._depth = depth = len(tuning.label.norm)
        usual = reply_layers(depth) if method.steers_reply else layers_from_end(depth, *THESIS_LAYERS)
        self.layers = layers_from_end(depth, *method.layers) if method.layers else usual
        calibrated = tuning.tone.scale if method.steers_reply else tuning.calibration.scale
        calibrated *= _TONE_UNDER_A_VOICE if voiced else 1
        self.scale = (
            None if method.scale == "unit" else calibrated if method.scale == "calibrated" else method.scale
        )

    def for_label(self, span: tuple[int, int]) -> Plan:
        return () if self._method.steers_reply else self._vmcp(span)

    def for_reply(self, start: int, *, tone: bool = True) -> Plan:
        """`start` is the position that decides the reply's first token."""
        plan = self._vmcp((start, OPEN_END)) if tone and self._method.steers_reply else ()
        for name, strength in fluent_strengths(self._job.request.style or {}).items():
            style, layers = self._tuning.styles[name], reply_layers(self._depth)
            plan += modulate(
                style.directions,
                torch.ones(1),
                (start, OPEN_END),
                layers,
                egi=strength,
                air=0,
                scale=style.scale,
            )
        return plan

    def _vmcp(self, span: tuple[int, int]) -> Plan:
        method = self._method
        directions = self._tuning.tone.directions if method.steers_reply else self._tuning.label
        return modulate(
            directions, self._weights, span, self.layers, egi=method.egi, air=method.air, scale=self.scale
        )
