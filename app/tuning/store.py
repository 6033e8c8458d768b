"""The tuning of a model and a pack: its parts, and what each of them depends on."""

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
    def calibrate(folder: Path) -> None:
        advance = progress("Finding the label prototypes", 1)
        prototypes = asyncio.run(label_prototypes(engine, prompts, pack.labels))
        advance(1)
        on_device = prototypes.to(engine.model.device)
        calibration = asyncio.run(
            calibrate_label(engine, prompts, on_device, pack.labels, pack.held_out, progress)
        )
        _write(folder, prototypes, calibration.model_dump())

    entries = Entries(engine.model, cache_dir)
    prototypes, calibration = entries.get(
        "label", pack.manifest.fingerprint, calibrate, _read, pack_recipe(pack)
    )
    find = partial(find_tone, engine, pack.labels)
    return Tuning(
        prototypes.to(engine.model.device),
        LabelCalibration.model_validate(calibration),
        _load_scaled(entries, "tone", pack.labels, find, partial(progress, "Finding each label's tone")),
        {name: _load_style(engine, entries, name, examples, progress) for name, examples in styles.items()},
    )


def _load_style(
    engine: Engine, entries: Entries, name: str, examples: StyleExamples, progress: Progress
) -> Scaled:
    find, begin = partial(find_style, engine, examples), partial(progress, f"Finding the style {name}")
    return _load_scaled(entries, "style", examples.model_dump(), find, begin)


def pack_recipe(pack: Pack) -> object:
    """What a pack was made from. The starter pack is built on each machine, and its last bits differ."""
    manifest = pack.manifest
    encoders = {role: encoder.name for role, encoder in manifest.encoders.items()}
    return [[source.sha256 for source in manifest.sources], manifest.labels, manifest.settings, encoders]


def _load_scaled(
    entries: Entries,
    kind: str,
    key: object,
    find: Callable[[], Coroutine[Any, Any, Scaled]],
    begin: Callable[[int], Callable[[int], None]],
) -> Scaled:
    def compute(folder: Path) -> None:
        advance = begin(1)
        found = asyncio.run(find())
        advance(1)
        _write(folder, found.directions, {"scale": found.scale})

    directions, numbers = entries.get(kind, key, compute, _read)
    return Scaled(directions.to(entries.model.device), numbers["scale"])


def _write(folder: Path, directions: Directions, numbers: dict[str, Any]) -> None:
    save_directions(directions, folder / _DIRECTIONS)
    (folder / _NUMBERS).write_text(json.dumps(numbers))


def _read(folder: Path) -> tuple[Directions, dict[str, Any]]:
    return load_directions(folder / _DIRECTIONS), json.loads((folder / _NUMBERS).read_text())
