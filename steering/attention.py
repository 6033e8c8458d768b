"""Attention for many requests packed into one row of tokens, over one pool of keys and values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from steering.grouping import group_segments
from steering.segment import Segment

PACKED_ATTENTION = "empathd_packed"


class KeyValuePool:
    """One slot holds one token's keys and values. Each layer's store is made when the layer first runs."""

    def __init__(self, slots: int, dtype: torch.dtype | None = None) -> None:
        """`dtype` stores the entries more narrowly than they are computed."""
        self.slots, self._dtype = slots, dtype
        self.stores: dict[nn.Module, Tensor] = {}

    def write(self, layer: nn.Module, slots: Tensor, entries: Tensor) -> Tensor:
        entries = entries.to(self._dtype or entries.dtype)
        if layer not in self.stores:
            self.stores[layer] = entries.new_empty(self.slots, *entries.shape[1:])
        return self.stores[layer].index_copy_(0, slots.to(entries.device), entries)

    @property
    def bytes_per_slot(self) -> int:
        return sum(store[0].nbytes for store in self.stores.values())


class PackedBatch:
    def __init__(self, segments: Sequence[Segment], pool: KeyValuePool, device: torch.device) -> None:
        self.pool = pool
        written = [slot for segment in segments for slot in segment.slots[-len(segment.tokens) :]]
        self.written = torch.tensor(written, device=device)
        lone = len(written) == 1 and device.type == "cpu"
        self.lone_stream = torch.tensor(segments[0].slots) if lone else None
        """The slots that the pass reads, if all it computes is one stream's next token."""
        self.groups = group_segments(segments, device)

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _ACTIVE.set(self)
        try:
            yield
        finally:
            _ACTIVE.reset(token)


_ACTIVE: ContextVar[PackedBatch] = ContextVar("packed_batch")


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **unused: Any,
) -> tuple[Tensor, None]:
    """Takes (1, heads, tokens, width) and returns (1, tokens, heads, width), as transformers expects."""
    batch = _ACTIVE.get()
    key_heads, width = key.shape[1], key.shape[3]
    per_key = query.shape[1] // key_heads
    store = batch.pool.write(module, batch.written, torch.stack((key[0], value[0])).permute(2, 0, 1, 3))
    # The heads that share a key become extra queries, so that no key is copied for them.
    if batch.lone_stream is not None and not softcap:
        # Every call counts here: between two layers the weights have swept the processor's caches.
        seen = (
            store.index_select(
                0, batch.lone_stream[-sliding_window:] if sliding_window else batch.lone_stream
            )
            .to(query.dtype)
            .permute(1, 2, 0, 3)
        )
        asked = query.reshape(1, key_heads, per_key, width)
        mixed = nn.functional.scaled_dot_product_attention(asked, seen[:1], seen[1:], scale=scaling)
        return mixed.reshape(1, 1, -1, width), None
    queries = query[0].unflatten(0, (key_heads, per_key))
    output = query.new_empty(query.shape[2], key_heads, per_key, width)
    for group in batch.groups:
        rows = group.rows.to(query.device)
        common, own = (part.to(query.dtype) for part in group.read(store))
        asked = queries.index_select(2, rows).unflatten(2, (group.size, group.new))
        asked = asked.transpose(1, 2).reshape(key_heads, group.size, -1, width)
        mask = group.mask(query, per_key, sliding_window)
        if group.common or softcap:
            mixed = _attend_in_parts(asked * (scaling or width**-0.5), common, own, mask, softcap)
        else:
            mixed = nn.functional.scaled_dot_product_attention(asked, own[0], own[1], mask, scale=scaling)
        mixed = mixed.unflatten(2, (per_key, group.new)).permute(1, 3, 0, 2, 4)
        output.index_copy_(0, rows, mixed.flatten(0, 1))
    return output.flatten(1, 2)[None], None


def _attend_in_parts(
    asked: Tensor, common: Tensor, own: Tensor, mask: Tensor, softcap: float | None
) -> Tensor:
    """One softmax over the common slots, which all members read in one product, and each member's own."""
    by_member = asked.shape[1:3]
    shared = (asked.flatten(1, 2) @ common[0].mT).unflatten(1, by_member)
    scores = torch.cat((shared, asked @ own[0].mT), dim=-1)
    if softcap:
        scores = torch.tanh(scores / softcap) * softcap
    weights = (scores + mask).softmax(dim=-1, dtype=torch.float32).to(own.dtype)
    of_common, of_own = weights.split([common.shape[2], own.shape[3]], dim=-1)
    mixed: Tensor = (of_common.flatten(1, 2) @ common[1]).unflatten(1, by_member) + of_own @ own[1]
    return mixed


AttentionInterface.register(PACKED_ATTENTION, _attend)
