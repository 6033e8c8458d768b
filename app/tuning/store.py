"""Computing the tuning once, and finding it again by a fingerprint of what it depends on."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from app.prompts.thesis import ThesisPrompts
from app.tuning.entries import Entries
from app.tuning.label import LabelCalibration, calibrate_label, label_prototypes
from app.tuning.reply import Scaled, find_style, find_tone
from app.tuning.styles import StyleExamples
from knowledge_index import Pack
from knowledge_index.progress import Progress
from steering import Directions, Engine
from steering.directions import load_directions, save_directions

_DIRECTIONS, _NUMBERS = "directions.safetensors", "calibration.json"

_Entry = tuple[Directions, dict[str, Any]]


@dataclass(frozen=True)
class Tuning:
    label: Directions
    calibration: LabelCalibration
    tone: Scaled
    styles: dict[str, Scaled]


def load_tuning(
    engine: Engine,
    prompts: ThesisPrompts,
    pack: Pack,
    styles: Mapping[str, StyleExamples],
    cache_dir: Path,
    progress: Progress,
) -> Tuning:
    def cached(
        kind: str, key: object, compute: Callable[[], Coroutine[Any, Any, _Entry]], shipped_key: object = None
    ) -> _Entry:
        directions, numbers = Entries(engine.model, cache_dir).get(
            kind, key, lambda folder: _write(folder, asyncio.run(compute())), _read, shipped_key
        )
        return directions.to(engine.model.device), numbers

    async def label() -> _Entry:
        advance = progress("Finding the label prototypes", 1)
        prototypes = await label_prototypes(engine, prompts, pack.labels)
        advance(1)
        on_device = prototypes.to(engine.model.device)
        calibration = await calibrate_label(engine, prompts, on_device, pack.labels, pack.held_out, progress)
        return prototypes, calibration.model_dump()

    def scaled(kind: str, key: object, title: str, find: Callable[[], Coroutine[Any, Any, Scaled]]) -> Scaled:
        async def compute() -> _Entry:
            advance = progress(title, 1)
            found = await find()
            advance(1)
            return found.directions, {"scale": found.scale}

        directions, numbers = cached(kind, key, compute)
        return Scaled(directions, numbers["scale"])

    prototypes, calibration = cached("label", pack.manifest.fingerprint, label, pack_recipe(pack))
    return Tuning(
        prototypes,
        LabelCalibration.model_validate(calibration),
        scaled("tone", pack.labels, "Finding each label's tone", partial(find_tone, engine, pack.labels)),
        {
            name: scaled(
                "style", pairs.model_dump(), f"Finding the style {name}", partial(find_style, engine, pairs)
            )
            for name, pairs in styles.items()
        },
    )


def pack_recipe(pack: Pack) -> object:
    """What a pack was made from. The starter pack is built on each machine, and its last bits differ."""
    manifest = pack.manifest
    encoders = {role: encoder.name for role, encoder in manifest.encoders.items()}
    return [[source.sha256 for source in manifest.sources], manifest.labels, manifest.settings, encoders]


def _write(folder: Path, entry: _Entry) -> None:
    save_directions(entry[0], folder / _DIRECTIONS)
    (folder / _NUMBERS).write_text(json.dumps(entry[1]))


def _read(folder: Path) -> _Entry:
    return load_directions(folder / _DIRECTIONS), json.loads((folder / _NUMBERS).read_text())
