"""What is learnt about a model so that its replies can be guided."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from app.prompts.guidance import guided_prompt
from app.reply.guided.cue_model import CueModel
from app.reply.guided.cue_reader import CueReader
from app.reply.guided.language import language_of
from app.reply.guided.probe import Probe, probe_prompt
from app.tuning.entries import Entries
from app.tuning.reply import Scaled
from app.tuning.store import load_style
from app.tuning.styles import StyleExamples
from empathd_base.toml_tables import read_tables
from knowledge_index import Turn
from knowledge_index.encoder import Encoder
from knowledge_index.progress import Progress
from steering import Engine

# Raise it when the probe's instruction, examples or fitting change.
_PROBE_RECIPE = 1
_MANNER = Path(__file__).with_name("manner.toml")


@dataclass(frozen=True)
class Guide:
    cues: CueReader
    manner: Scaled


def load_guide(engine: Engine, encoder: Encoder, cache_dir: Path, progress: Progress) -> Guide:
    # A read-only folder that an earlier empathd prepared has neither entry, and must still be served.
    entries = Entries(engine.model, cache_dir, must_keep=False)
    probe = entries.get(
        "cues",
        _PROBE_RECIPE,
        lambda folder: asyncio.run(Probe.learn(engine, progress)).save(folder),
        Probe.load,
    )
    examples = StyleExamples.model_validate(read_tables(_MANNER)["manner"])
    manner = load_style(engine, entries, "of a listener", examples, progress)
    cues = CueReader(engine, CueModel.load(encoder), probe)
    language_of([""])  # Loads its model now.
    engine.warm(guided_prompt(engine.model.chat, [Turn("user", "")], None, None, "", engine.context).tokens)
    engine.warm(probe_prompt(engine, ""))
    return Guide(cues, manner)
