"""What GET /info says: enough to use the server, and to repeat a run against it."""

from importlib.metadata import version
from typing import Any

from app import __version__
from app.requests import MAX_CONVERSATIONS
from app.service import Service, Speaker

_LIBRARIES = ("torch", "transformers", "sentence-transformers", "faiss-cpu")


def describe(service: Service) -> dict[str, Any]:
    settings, manifest, speaker = service.settings, service.pack.manifest, service.speaker
    engine = speaker.engine if speaker else None
    # Where they change nothing they are left out, so that a run stored before they existed still resumes.
    idle = (
        {"blend_on_cpu", "guided_tone"}
        if speaker and not (speaker.guide or speaker.tuning.calibration.model_weight)
        else None
    )
    return {
        "version": __version__,
        "model": speaker and _model(speaker),
        "device": service.device,
        "calibration": speaker and _calibration(speaker),
        "pack": manifest.model_dump(
            include={"name", "sources", "parts", "encoders", "settings", "validation"}
        )
        | {"fingerprint": manifest.fingerprint},
        "labels": service.pack.labels,
        "valence": {label: traits.valence for label, traits in manifest.traits.items()},
        "methods": list(service.methods) if speaker else [],
        "method_definitions": {
            name: method.model_dump(exclude=idle) for name, method in service.methods.items() if speaker
        },
        "knowledge": service.pack.knowledge,
        "styles": list(speaker.tuning.styles) if speaker else [],
        "regions": service.safety.regions,
        "explain": settings.explain,
        "limits": {
            **settings.model_dump(
                include={"max_body_bytes", "max_messages", "max_tokens", "max_batch", "deadline"}
            ),
            "max_requests": service.max_requests,
            "max_conversations": MAX_CONVERSATIONS,
            "context": engine and engine.context,
            "kv_cache_mib": engine and engine.cache_mib,
            "kv_cache_tokens": engine and engine.slots,
        },
        "versions": {"empathd": __version__} | {name: version(name) for name in _LIBRARIES},
    }


def _model(speaker: Speaker) -> dict[str, str | None]:
    model = speaker.engine.model
    return {
        "name": model.name,
        "revision": model.revision,
        "fingerprint": model.fingerprint,
        "dtype": model.dtype,
        "device": str(model.device),
    }


def _calibration(speaker: Speaker) -> dict[str, Any]:
    tuning = speaker.tuning
    return tuning.calibration.model_dump(exclude={"label_bias"}) | {
        "tone_scale": tuning.tone.scale,
        "style_scales": {name: style.scale for name, style in tuning.styles.items()},
    }
