"""Which segments of a pass attend in one call, and which of their keys they read in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from steering.segment import Segment

# What one more call costs, as the number of slots that could be read in that time.
_CALL_COST = {"cpu": 256}
_ACCELERATOR_CALL_COST = 2048
# Reading in common needs the scores in memory, which is too much for a long stretch of a prompt.
_MOST_NEW_IN_COMMON = 16


@dataclass(frozen=True)
class _Members:
    placed: tuple[tuple[int, Segment], ...]
    """Each segment with its first row in the pass."""
    common: int
    longest: int

    @classmethod
    def of(cls, row: int, segment: Segment) -> "_Members":
        known, new = len(segment.slots), len(segment.tokens)
        return cls(((row, segment),), known - new if new <= _MOST_NEW_IN_COMMON else 0, known)

    @property
    def slots_read(self) -> int:
        """Padding included: each member is padded to the longest."""
        return self.common + len(self.placed) * (self.longest - self.common)

    def joined(self, other: "_Members") -> "_Members":
        common = min(self.common, other.common)
        ours, theirs = (members.placed[0][1].slots[:common] for members in (self, other))
        if ours != theirs:
            common = next(place for place, slot in enumerate(ours) if slot != theirs[place])
        return _Members(self.placed + other.placed, common, max(self.longest, other.longest))


class Group:
    """Segments with equally many new tokens. The slots that they all start with are read once."""

    def __init__(self, members: _Members, device: torch.device) -> None:
        self._segments = segments = [segment for _, segment in members.placed]
        self.size, self.new, self._known = len(segments), len(segments[0].tokens), members.longest
        self.common = members.common if self.size > 1 else 0
        rows = [row + i for row, _ in members.placed for i in range(self.new)]
        self.rows = torch.tensor(rows, device=device)
        slots = np.empty((self.size, self._known), dtype=np.int64)
        for row, segment in zip(slots, segments, strict=True):
            # Padding repeats the request's own first slot: a mask would not stop another's NaN.
            row[:] = segment.slots[0]
            row[: len(segment.slots)] = segment.slots
        self._slots = torch.from_numpy(slots)
        self._places: dict[tuple[object, ...], tuple[Tensor, Tensor]] = {}
        self._masks: dict[tuple[object, ...], Tensor] = {}

    def read(self, store: Tensor) -> tuple[Tensor, Tensor]:
        """The common keys and values, (2, heads, slots, width), and the own, (2, heads, members, slots, width)."""
        _, _, heads, width = store.shape
        if (key := (store.device, heads)) not in self._places:
            # Gathering head by head gives the order that the products need, with no second copy.
            places = self._slots * 2 * heads + torch.arange(2 * heads)[:, None, None]
            common, own = places[:, 0, : self.common], places[..., self.common :]
            self._places[key] = common.flatten().to(store.device), own.flatten().to(store.device)
        common, own = (store.view(-1, width).index_select(0, places) for places in self._places[key])
        return common.view(2, heads, self.common, width), own.view(2, heads, self.size, -1, width)

    def mask(self, like: Tensor, heads_per_key: int, window: int | None) -> Tensor:
        """(1, members, queries, keys), to be added to the scores."""
        key = (like.device, like.dtype, heads_per_key, window)
        if key not in self._masks:
            visible = torch.zeros(1, self.size, self.new, self._known, dtype=torch.bool)
            for row, segment in zip(visible[0], self._segments, strict=True):
                seen = segment.visible()
                if window and window < self._known:
                    seen &= (
                        torch.tensor(segment.positions)[:, None] - torch.tensor(segment.slot_positions())
                        < window
                    )
                row[:, : len(segment.slots)] = seen
            bias = torch.where(visible, 0.0, -torch.inf)
            self._masks[key] = bias.to(like).repeat(1, 1, heads_per_key, 1)
        return self._masks[key]


def group_segments(segments: Sequence[Segment], device: torch.device) -> list[Group]:
    """A segment joins its neighbour's group unless padding, or a shorter common start, costs more than a call."""
    call_cost = _CALL_COST.get(device.type, _ACCELERATOR_CALL_COST)
    rows = accumulate((len(segment.tokens) for segment in segments), initial=0)
    groups: list[_Members] = []
    # In the order of their slots, segments that start alike are neighbours.
    for row, segment in sorted(
        zip(rows, segments, strict=False), key=lambda p: (len(p[1].tokens), p[1].slots)
    ):
        alone = _Members.of(row, segment)
        if groups and len(groups[-1].placed[0][1].tokens) == len(segment.tokens):
            joined = groups[-1].joined(alone)
            if joined.slots_read <= groups[-1].slots_read + alone.slots_read + call_cost:
                groups[-1] = joined
                continue
        groups.append(alone)
    return [Group(members, device) for members in groups]
