"""Quantising a checkpoint once, a layer at a time, and loading the result."""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig, PreTrainedModel

from empathd_base import EmpathdError
from empathd_base.linear import has_native_bfloat16
from empathd_base.storage import atomic_file, compute_once, file_sha256, fingerprint
from steering.chat_format import ChatFormat
from steering.int4.layers import Int4Head, Int4Layer, MappedEmbedding
from steering.int4.rounding import Inputs, round_weight

_log = logging.getLogger("empathd")

# Raise it when the rounding changes, and make the shipped tuning again.
_RECIPE = 1
_FAMILIES = ("llama", "mistral", "smollm3")
_CALIBRATION = Path(__file__).with_name("calibration.jsonl")
"""Model-written conversations, in six languages."""
_HEAD, _EMBEDDING = "head.safetensors", "model.embed_tokens.weight"
# The first layers keep eight bits: at four, they cause a fifth of the whole model's error.
_FINE_LAYERS = 2
_HEAD_ROWS_AT_ONCE = 16_384
_SAMPLES_OF_A_FILE = 1024

# The matrices that share an input, under the norm that makes it, with their bits.
# Keys and values are few, and their errors reach every later token.
_MATRICES: tuple[tuple[str | None, dict[str, tuple[str, int]]], ...] = (
    (
        "input_layernorm",
        {"query": ("self_attn.q_proj", 4), "key": ("self_attn.k_proj", 8), "value": ("self_attn.v_proj", 8)},
    ),
    (None, {"out": ("self_attn.o_proj", 4)}),
    ("post_attention_layernorm", {"gate": ("mlp.gate_proj", 4), "up": ("mlp.up_proj", 4)}),
    (None, {"down": ("mlp.down_proj", 4)}),
)


class Checkpoint:
    """The published weights."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self._files = name, sorted(folder.glob("model*.safetensors"))
        opened = {path: safe_open(path, "pt") for path in self._files}
        self._places = {key: path for path, file in opened.items() for key in file.offset_keys()}
        self.config = config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        known = config.model_type in _FAMILIES and config.hidden_act == "silu" and _EMBEDDING in self._places
        if not known or any(key.endswith(".bias") for key in self._places):
            raise EmpathdError(
                f"{name} cannot run in int4, which needs safetensors weights of the Llama, Mistral or SmolLM "
                "family. Choose another --dtype."
            )
        declared = (folder / "generation_config.json").exists()
        self.generation_config = GenerationConfig.from_pretrained(folder) if declared else config
        self.weight_count = sum(
            math.prod(opened[path].get_slice(key).get_shape()) for key, path in self._places.items()
        )
        self.fingerprint = fingerprint(
            _RECIPE, file_sha256(_CALIBRATION), file_sha256(folder / "config.json"), self._sample()
        )
        """Of the quantised weights. It is the same on every machine, though their last bits may not be."""

    def read(self, name: str) -> Tensor:
        """Mapped, not copied."""
        with safe_open(self._places[name], "pt") as file:
            tensor: Tensor = file.get_tensor(name)
        return tensor

    @property
    def vocabulary(self) -> Tensor:
        return self.read(_EMBEDDING if self.config.tie_word_embeddings else "lm_head.weight")

    def _sample(self) -> str:
        """Training changes nearly every weight, so a spread of each file tells two models apart."""
        digest = hashlib.sha256()
        for path in self._files:
            size = path.stat().st_size
            with path.open("rb", buffering=0) as file:
                for place in range(0, size, size // _SAMPLES_OF_A_FILE + 1):
                    file.seek(place)
                    digest.update(file.read(64))
        return digest.hexdigest()

    def outline(self) -> Any:
        """The model without its large weights."""
        with torch.device("meta"):
            module = AutoModelForCausalLM.from_config(self.config, dtype=torch.float32)
        module.model.rotary_emb = type(module.model.rotary_emb)(self.config)
        module.model.norm.load_state_dict({"weight": self.read("model.norm.weight").float()}, assign=True)
        return module.eval()


def load_int4(source: Checkpoint, chat: ChatFormat, cache_dir: Path) -> PreTrainedModel:
    cache = cache_dir / "int4" / source.fingerprint
    # The head comes last, so it marks the whole as finished.
    compute_once(cache / _HEAD, lambda: _quantise(source, _calibration_tokens(chat), cache))
    module = source.outline()
    embedding = source.read(_EMBEDDING)
    try:
        # One mapping for both, or the rows in use would be counted twice.
        table = embedding if source.config.tie_word_embeddings else source.vocabulary
        module.lm_head = Int4Head(table, cache / _HEAD)
        for number, layer in enumerate(module.model.layers):
            module.model.layers[number] = Int4Layer(layer, _layer_file(cache, number))
    except (OSError, KeyError, SafetensorError) as error:
        raise EmpathdError(
            f"The cache entry {cache} is damaged. Delete it, and it is computed again."
        ) from error
    module.model.embed_tokens = MappedEmbedding(embedding)
    return cast(PreTrainedModel, module)


def _calibration_tokens(chat: ChatFormat) -> list[int]:
    texts = [text for line in _CALIBRATION.read_text("utf-8").splitlines() for text in json.loads(line)]
    turns = [("assistant" if number % 2 else "user", text) for number, text in enumerate(texts)]
    return chat.encode(
        turns[:-1], "You are a warm listener, and an AI. Answer briefly, in the person's language."
    )


@torch.inference_mode()
def _quantise(source: Checkpoint, tokens: Sequence[int], cache: Path) -> None:
    """A layer that an interrupted start has written is kept."""
    _log.warning("Quantising %s. This takes some minutes, and is done once.", source.name)
    dtype = torch.bfloat16 if has_native_bfloat16() else torch.float32
    body = source.outline().model
    hidden = source.read(_EMBEDDING)[torch.tensor([tokens])].to(dtype)
    angles = body.rotary_emb(hidden, torch.arange(len(tokens))[None])
    seen: dict[nn.Module, Tensor] = {}
    for number, layer in enumerate(body.layers):
        weights = {key: source.read(f"model.layers.{number}.{key}").to(dtype) for key in layer.state_dict()}
        layer.load_state_dict(weights, assign=True)
        for part in layer.modules():
            if isinstance(part, nn.Linear):
                part.register_forward_pre_hook(lambda part, given: seen.update({part: given[0][0]}))
        hidden = layer(hidden, position_embeddings=angles)
        if not _layer_file(cache, number).exists():
            _write(_layer_file(cache, number), _round_layer(layer, seen, 8 if number < _FINE_LAYERS else 4))
        seen.clear()
        layer.to("meta")
        _log.info("Quantised layer %d of %d", number + 1, len(body.layers))

    inputs = Inputs(body.norm(hidden)[0].to(dtype))
    parts = [round_weight(rows, inputs, 4)._asdict() for rows in source.vocabulary.split(_HEAD_ROWS_AT_ONCE)]
    head = {f"head.{key}": torch.cat([part[key] for part in parts]) for key in parts[0]}
    _write(cache / _HEAD, head | {"head.gains": inputs.gains})


def _round_layer(layer: Any, seen: dict[nn.Module, Tensor], least_bits: int) -> dict[str, Tensor]:
    stored = {}
    for norm, matrices in _MATRICES:
        first, (path, _) = next(iter(matrices.items()))
        inputs = Inputs(seen[layer.get_submodule(path)])
        stored[f"{first}.gains"] = inputs.gains * (layer.get_submodule(norm).weight if norm else 1)
        for name, (path, bits) in matrices.items():
            rounded = round_weight(layer.get_submodule(path).weight, inputs, max(bits, least_bits))
            stored |= {f"{name}.{key}": value for key, value in rounded._asdict().items()}
    return stored


def _layer_file(cache: Path, number: int) -> Path:
    return cache / f"layer-{number}.safetensors"


def _write(path: Path, tensors: dict[str, Tensor]) -> None:
    with atomic_file(path) as scratch:
        save_file(tensors, scratch)
