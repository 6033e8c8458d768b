"""Loading everything that a server needs."""

import asyncio
import logging
from dataclasses import dataclass, replace

from app.devices import choose_device
from app.methods import Method, load_methods
from app.prepared import open_prepared
from app.prompts.thesis import ThesisPrompts
from app.reader import Reader
from app.reply.samples import SampleIndex
from app.reply.voice import VOICES, find_voice
from app.safety import Safety, SafetyConfig
from app.settings import CPU_MODEL, GPU_MODEL, NO_MODEL, Settings
from app.tuning import Tuning, load_tuning
from app.tuning.styles import load_styles
from knowledge_index import Pack
from knowledge_index.encoder import Encoder
from knowledge_index.progress import Progress, no_progress
from knowledge_index.starter_pack import starter_pack
from steering import Adapter, Engine, EngineLimits, load_model

_log = logging.getLogger("empathd")


@dataclass(frozen=True)
class Speaker:
    """The language model, and what has been learnt about it."""

    engine: Engine
    prompts: ThesisPrompts
    tuning: Tuning
    samples: SampleIndex | None = None
    voice: Adapter | None = None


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
        _log.info("Loading %s on %s", name, device)
        model = load_model(name, device, settings.dtype, settings.device_map)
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
            voice = asyncio.run(find_voice(engine, sorted(VOICES.glob("*.safetensors"))))
            _log.info("The house style comes from %s", "this model's voice" if voice else "sample exchanges")
            speaker = Speaker(engine, prompts, tuning, SampleIndex(pack), voice)
        except BaseException:
            engine.close()
            raise
    return Service(settings, device, pack, methods, safety, Reader(pack, safety), speaker)


def model_name(settings: Settings, device: str) -> str:
    return settings.model or (CPU_MODEL if device == "cpu" else GPU_MODEL)
