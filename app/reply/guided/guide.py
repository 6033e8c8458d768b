"""What is learnt about a model so that its replies can be guided."""

import asyncio
from pathlib import Path

from app.prompts.guidance import guided_prompt
from app.reply.guided.cue_model import CueModel
from app.reply.guided.cue_reader import CueReader
from app.reply.guided.language import language_of
from app.reply.guided.probe import Probe, probe_prompt
from app.tuning.entries import Entries
from knowledge_index import Turn
from knowledge_index.encoder import Encoder
from knowledge_index.progress import Progress
from steering import Engine

# Raise it when the probe's instruction, examples or fitting change.
_PROBE_RECIPE = 1


def load_guide(engine: Engine, encoder: Encoder, cache_dir: Path, progress: Progress) -> CueReader:
    # A read-only folder that an earlier empathd prepared has no probe, and must still be served.
    entries = Entries(engine.model, cache_dir, must_keep=False)
    probe = entries.get(
        "cues",
        _PROBE_RECIPE,
        lambda folder: asyncio.run(Probe.learn(engine, progress)).save(folder),
        Probe.load,
    )
    cues = CueReader(engine, CueModel.load(encoder), probe)
    language_of([""])  # Loads its model now.
    engine.warm(guided_prompt(engine.model.chat, [Turn("user", "")], None, None, "", engine.context).tokens)
    engine.warm(probe_prompt(engine, ""))
    return cues
