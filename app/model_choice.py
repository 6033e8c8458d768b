"""Which language model to serve, and in which precision."""

from pathlib import Path

from app.settings import CPU_MODEL, GPU_MODEL, SMALL, SMALL_MODEL, Settings
from empathd_base.memory import free_memory
from steering.model import Precision, choose_precision

# A whole server with the CPU's default model. The first is measured, and the others are calculated from it.
_GIB_NEEDED = {"int4": 4.5, "bfloat16": 8.5, "float16": 8.5, "float32": 15.0}


def model_name(settings: Settings, device: str) -> str:
    if settings.model == SMALL and not Path(SMALL, "config.json").exists():
        return SMALL_MODEL
    if settings.model:
        return settings.model
    if device != "cpu":
        return GPU_MODEL
    return CPU_MODEL if free_memory() >= gib_for_default(settings) * 2**30 else SMALL_MODEL


def gib_for_default(settings: Settings) -> float:
    return _GIB_NEEDED[model_precision(settings, CPU_MODEL, "cpu")]


def model_precision(settings: Settings, name: str, device: str) -> Precision:
    if settings.dtype == "auto" and device == "cpu" and name.partition("@")[0] == CPU_MODEL:
        return "int4"
    return choose_precision(settings.dtype, device)
