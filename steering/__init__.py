"""A batching engine over a transformers model, in which every request has its own steering."""

from steering.directions import Sample, find_contrast, find_prototypes, modulate
from steering.engine import Engine, EngineError, EngineLimits
from steering.model import LanguageModel, load_model
from steering.plan import Adapter, Directions, Injection, Plan
from steering.sampling import Sampling, Token

__all__ = [
    "Adapter",
    "Directions",
    "Engine",
    "EngineError",
    "EngineLimits",
    "Injection",
    "LanguageModel",
    "Plan",
    "Sample",
    "Sampling",
    "Token",
    "find_contrast",
    "find_prototypes",
    "load_model",
    "modulate",
]
