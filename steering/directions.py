"""Directions in a model's hidden states: finding them, storing them, and mixing them into a plan."""

import asyncio
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from empathd_base.storage import atomic_file
from steering.engine import Engine
from steering.plan import Directions, Injection, Refinement

# AIR's temperature as a share of the spread: a state as far out as a prototype's own gets a logit of 8.
_TEMPERATURE = 0.125


class Sample(NamedTuple):
    tokens: list[int]
    last: int = 1
    """The states of this many last tokens are averaged."""


async def find_prototypes(engine: Engine, samples: Sequence[Sequence[Sample]]) -> Directions:
    """For each name, the mean state of its samples minus the mean over all names."""
    states = torch.stack(await asyncio.gather(*(_mean_state(engine, group) for group in samples)), dim=1)
    centre = states.mean(dim=1)
    return _directions(states - centre[:, None], centre, states.norm(dim=-1).mean(dim=1))


async def find_contrast(engine: Engine, towards: Sequence[Sample], away: Sequence[Sample]) -> Directions:
    """One direction: from the mean state of `away` to that of `towards`."""
    target, origin = await asyncio.gather(_mean_state(engine, towards), _mean_state(engine, away))
    return _directions((target - origin)[:, None], origin, origin.norm(dim=-1))


async def _mean_state(engine: Engine, samples: Sequence[Sample]) -> Tensor:
    return torch.stack(await asyncio.gather(*(engine.observe(*sample) for sample in samples))).mean(dim=0)


def _directions(offsets: Tensor, centre: Tensor, norm: Tensor) -> Directions:
    spread = offsets.norm(dim=-1).mean(dim=1).clamp(min=1e-6)
    return Directions(torch.nn.functional.normalize(offsets, dim=-1), centre, norm, spread)


def save_directions(directions: Directions, path: Path) -> None:
    with atomic_file(path) as scratch:
        save_file(
            {field.name: getattr(directions, field.name).contiguous() for field in fields(directions)},
            scratch,
        )


def load_directions(path: Path) -> Directions:
    return Directions(
        **{name: tensor.to(torch.float32, copy=True) for name, tensor in load_file(path).items()}
    )


def layers_from_end(depth: int, nearest: int, farthest: int) -> frozenset[int]:
    """The `nearest`-th to the `farthest`-th layer from the end, clipped to a shallow model."""
    return frozenset(range(max(depth - farthest, 0), max(depth - nearest, 0) + 1))


def modulate(
    directions: Directions,
    weights: Tensor,
    span: tuple[int, int],
    layers: frozenset[int],
    *,
    egi: float,
    air: float,
    scale: float | None,
) -> tuple[Injection, ...]:
    """The two stages of VMCP. `scale` is a share of each layer's norm; None is the thesis's unit scale."""
    if not egi and not air:
        return ()
    literal = scale is None
    size = torch.ones_like(directions.norm) if scale is None else scale * directions.norm
    temperature = size if literal else _TEMPERATURE * directions.spread
    mixture = weights.to(directions.vectors) @ directions.vectors
    vector = egi * size[:, None].to(mixture) * mixture if egi else None
    refinement = Refinement(directions, air * size, temperature, centred=not literal) if air else None
    return (Injection(*span, layers, vector, refinement),)
