"""Loading everything that a server needs."""

import asyncio
import logging
from dataclasses import dataclass, replace

from app.devices import choose_device
from app.methods import Method, load_methods
from app.model_choice import model_name, model_precision
from app.prepared import open_prepared
from app.prompts.thesis import ThesisPrompts
from app.reader import Reader
from app.reply.guided.cue_reader import CueReader
from app.reply.guided.guide import load_guide
from app.reply.small.samples import SampleIndex
from app.reply.small.voice import VOICES, find_voice
from app.safety import Safety, SafetyConfig
from app.settings import NO_MODEL, Settings
from app.tuning import Tuning, load_tuning
from app.tuning.styles import load_styles
from knowledge_index import Pack
from knowledge_index.encoder import Encoder
from knowledge_index.progress import Progress, no_progress
from knowledge_index.starter_pack import starter_pack
from steering import Adapter, Engine, EngineLimits, load_model

_log = logging.getLogger("empathd")

# Some models that are sold as 1B have a little less.
_CAPABLE_WEIGHTS = 900_000_000


@dataclass(frozen=True)
class Speaker:
    """The language model, and what has been learnt about it."""

    engine: Engine
    prompts: ThesisPrompts
    tuning: Tuning
    samples: SampleIndex | None = None
    voice: Adapter | None = None
    guide: CueReader | None = None
    """A model that can follow guidance has this, and a small one has the samples and perhaps a voice."""


@dataclass(frozen=True)
class Service:
    settings: Settings
    device: str
    pack: Pack
    methods: dict[str, Method]
    safety: Safety
    reader: Reader
    speaker: Speaker | None
    """None under `--model none`."""

    @property
    def max_requests(self) -> int:
        return self.settings.max_requests or (64 if self.device == "cpu" else 256)

    def close(self) -> None:
        self.reader.close()
        if self.speaker:
            self.speaker.engine.close()


def load_service(settings: Settings, progress: Progress = no_progress) -> Service:
    """Call it outside an event loop. What is quick to refuse is read first."""
    device = choose_device(settings.device)
    settings, origin = open_prepared(settings, device)
    methods, styles = load_methods(settings.methods_file), load_styles(settings.styles_file)
    safety_config = SafetyConfig.load(settings.safety_file) if settings.safety_file else SafetyConfig()
    pack = Pack(settings.pack, device) if settings.pack else None
    model = None
    if (name := model_name(settings, device)) != NO_MODEL:
        precision = model_precision(settings, name, device)
        _log.info("Loading %s on %s in %s", name, device, precision)
        model = load_model(name, device, precision, settings.device_map, settings.cache_dir)
        if origin:
            model = replace(model, name=origin.name, revision=origin.revision)
    pack = pack or Pack(starter_pack(settings.cache_dir, device, progress), device)
    shares_encoder = pack.manifest.encoders["retrieval"].name == settings.safety_encoder
    encoder = pack.encoder if shares_encoder else Encoder(settings.safety_encoder, device)
    safety = Safety(encoder, safety_config, settings.cache_dir)
    speaker = None
    if model:
        limits = EngineLimits(
            settings.context, settings.kv_cache_mib, settings.max_batch, settings.step_tokens, settings.stall
        )
        engine = Engine(model, limits)
        prompts = ThesisPrompts(model.chat, pack.labels)
        try:
            tuning = load_tuning(engine, prompts, pack, styles, settings.cache_dir, progress)
            if model.weight_count >= _CAPABLE_WEIGHTS:
                speaker = Speaker(
                    engine,
                    prompts,
                    tuning,
                    guide=load_guide(engine, encoder, settings.cache_dir, progress),
                )
            else:
                voice = asyncio.run(find_voice(engine, sorted(VOICES.glob("*.safetensors"))))
                _ = model.chat.sentence_ends  # Found now, not during someone's request.
                source = "its voice" if voice else "sample exchanges"
                _log.info(
                    "This is a small model. Its replies are chosen among drafts, in the style of %s", source
                )
                speaker = Speaker(engine, prompts, tuning, SampleIndex(pack), voice)
        except BaseException:
            engine.close()
            raise
    return Service(settings, device, pack, methods, safety, Reader(pack, safety), speaker)
