"""What to add to one request's hidden states, and where."""

import sys
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TypeAlias

import torch
from torch import Tensor

OPEN_END = sys.maxsize


@dataclass(frozen=True, eq=False)
class Directions:
    """Unit vectors for a set of names, at every layer of one model."""

    vectors: Tensor
    """(layers, names, hidden)."""
    centre: Tensor
    """(layers, hidden): the mean state that the vectors point away from."""
    norm: Tensor
    """(layers,): the usual length of a state."""
    spread: Tensor
    """(layers,): the usual distance of a name's state from the centre."""

    def to(self, device: torch.device) -> "Directions":
        """The hooks read the vectors and the centre at every step; the rest only sizes a plan."""
        return replace(self, vectors=self.vectors.to(device), centre=self.centre.to(device))


@dataclass(frozen=True, eq=False)
class Refinement:
    """Adds strength * softmax(vectors @ (state - centre) / temperature) @ vectors, after the fixed vector."""

    directions: Directions
    strength: Tensor
    """(layers,)."""
    temperature: Tensor
    """(layers,)."""
    centred: bool = True


@dataclass(frozen=True, eq=False)
class Adapter:
    """Learnt steering: adds state @ down @ up + bias at each of the model's last layers, before anything else."""

    down: Tensor
    """(last layers, hidden, rank)."""
    up: Tensor
    """(last layers, rank, hidden)."""
    bias: Tensor
    """(last layers, hidden)."""


@dataclass(frozen=True, eq=False)
class Injection:
    """Applies to the output of `layers`, at the token positions from `start` up to `stop`.

    What it steered is cached, so its tensors must not be changed once it has been used.
    """

    start: int
    stop: int
    layers: frozenset[int]
    vector: Tensor | None = None
    """(layers, hidden), with a row for every layer of the model."""
    refinement: Refinement | None = None
    adapter: Adapter | None = None
    """It acts at its own layers, whatever `layers` says."""
    serial: int = field(default_factory=count().__next__, init=False, repr=False)
    """Names this injection in the prefix cache, which must not keep its tensors alive."""

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.stop:
            raise ValueError(f"An injection cannot run from position {self.start} to {self.stop}.")


Plan: TypeAlias = tuple[Injection, ...]
"""Empty for an unsteered request."""


def first_steered(plan: Plan) -> int:
    return min((injection.start for injection in plan), default=OPEN_END)
