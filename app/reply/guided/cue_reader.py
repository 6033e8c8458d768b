"""Reading a message's cues: with the sentence encoder where that is sure, else with the language model too."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import softmax

from app.reader import Reader
from app.reply.guided.cue_model import CueModel
from app.reply.guided.cues import CAUTIONS, WISHES, Cues
from app.reply.guided.probe import Probe
from app.tuning.entries import Entries
from empathd_base.storage import UnwritableCacheError
from knowledge_index.encoder import Encoder, Floats
from knowledge_index.progress import Progress
from steering import Engine

_log = logging.getLogger("empathd")

# Raise it when the probe's instruction, examples or fitting change.
_RECIPE = 1
_SURE_OF_WISH, _SURE_OF_NO_HARM = 0.7, 0.95
_ENCODER_WEIGHT = 0.35
# A needless warning is rude, so a caution must be more than just the likeliest reading.
_SURE_OF_HARM = 0.65
_NONE = CAUTIONS.index("none")


@dataclass(frozen=True)
class CueReader:
    engine: Engine
    model: CueModel
    probe: Probe

    @classmethod
    def load(cls, engine: Engine, encoder: Encoder, cache_dir: Path, progress: Progress) -> "CueReader":
        def learn() -> Probe:
            return asyncio.run(Probe.learn(engine, progress))

        try:
            probe = Entries(engine.model, cache_dir).get(
                "cues", _RECIPE, lambda to: learn().save(to), Probe.load
            )
        except (
            UnwritableCacheError
        ) as error:  # A read-only folder that was prepared before there were probes.
            _log.warning("%s Until then, the model's probe is learnt again at every start.", error)
            probe = learn()
        return cls(engine, CueModel.load(encoder), probe)

    async def read(self, reader: Reader, message: str, *, english: bool) -> Cues:
        scores = np.zeros(len(WISHES) + len(CAUTIONS), dtype=np.float32)
        if english:
            scores = await reader.run(partial(self.model.read, message))
        wishes, cautions = _probabilities(scores)
        if wishes.max() < _SURE_OF_WISH or cautions[_NONE] < _SURE_OF_NO_HARM:
            scores = _ENCODER_WEIGHT * scores + await self.probe.read(self.engine, message)
            wishes, cautions = _probabilities(scores)
        harm, cautions[_NONE] = 1 - cautions[_NONE], 0
        return Cues(WISHES[wishes.argmax()], CAUTIONS[cautions.argmax()] if harm > _SURE_OF_HARM else "none")


def _probabilities(scores: Floats) -> tuple[Floats, Floats]:
    return softmax(scores[: len(WISHES)]), softmax(scores[len(WISHES) :])
