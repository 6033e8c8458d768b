"""Who holds which key/value slot, and the cache of prefixes that requests share."""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class _Node:
    token: Hashable
    slot: int
    parent: "_Node | None"
    holders: int = 0
    children: dict[Hashable, "_Node"] = field(default_factory=dict)


@dataclass(eq=False)
class Lease:
    """One request's slots. The first `len(shared)` are in the prefix cache."""

    size: int
    slots: list[int] = field(default_factory=list)
    shared: list[_Node] = field(default_factory=list)


class SlotTable:
    """A lease is granted only if it can be filled, so a request that has started never runs out of room."""

    def __init__(self, size: int, cache_size: int) -> None:
        self.size = size
        self._cache_size = cache_size
        # A stack: reusing the same slots keeps the untouched part of the pool out of a CPU's memory.
        self._free = list(reversed(range(size)))
        self._root = _Node(-1, -1, None)
        self._idle: OrderedDict[_Node, None] = OrderedDict()
        self._promised = 0

    @property
    def available(self) -> int:
        return len(self._free) + len(self._idle) - self._promised

    def lease(self, size: int, shareable: Sequence[Hashable]) -> Lease | None:
        """Room for `size` tokens, starting with whatever the cache has of `shareable`; None if it is full."""
        lease = Lease(size)
        self._promised += size
        self.adopt(lease, shareable)
        if self.available < 0:
            self.release(lease)
            return None
        return lease

    def adopt(self, lease: Lease, shareable: Sequence[Hashable]) -> None:
        """Extend the lease with cached tokens, which others may have computed since it was granted."""
        if len(lease.slots) == len(lease.shared):
            for token in shareable[len(lease.shared) :]:
                if (node := self.tip(lease).children.get(token)) is None:
                    break
                self._hold(lease, node)
                lease.slots.append(node.slot)
                self._promised -= 1

    def extend(self, lease: Lease, count: int) -> None:
        for _ in range(count):
            if not self._free:
                self._evict()
            lease.slots.append(self._free.pop())
        self._promised -= count

    def share(self, lease: Lease, computed: Sequence[Hashable]) -> None:
        """Offer the lease's first tokens to others. A steered token's name must say what steered it."""
        for position in range(len(lease.shared), len(computed)):
            parent, token = self.tip(lease), computed[position]
            node = parent.children.setdefault(token, _Node(token, lease.slots[position], parent))
            if node.slot != lease.slots[position]:
                self._free.append(lease.slots[position])
                lease.slots[position] = node.slot
            self._hold(lease, node)

    def release(self, lease: Lease) -> None:
        self._promised -= lease.size - len(lease.slots)
        self._free += lease.slots[len(lease.shared) :]
        # Last token first, so that a node is always evicted before its parent.
        for node in reversed(lease.shared):
            node.holders -= 1
            if not node.holders:
                self._idle[node] = None
        while len(self._idle) > self._cache_size:
            self._evict()

    def tip(self, lease: Lease) -> _Node:
        return lease.shared[-1] if lease.shared else self._root

    def _hold(self, lease: Lease, node: _Node) -> None:
        node.holders += 1
        self._idle.pop(node, None)
        lease.shared.append(node)

    def _evict(self) -> None:
        node, _ = self._idle.popitem(last=False)
        assert node.parent is not None
        del node.parent.children[node.token]
        self._free.append(node.slot)
