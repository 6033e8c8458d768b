"""What takes the place of a Llama-like model's modules. Attention and the steering hooks stay in PyTorch."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from steering.int4.graph import Graph

_SCORED_EXACTLY = 64


class Int4Layer(nn.Module):
    """Two graphs: one before the attention, and one after it."""

    def __init__(self, original: Any, weights: Path) -> None:
        """`original` only says what the layer is like, so it needs no weights."""
        super().__init__()
        attention = original.self_attn
        self._config = config = attention.config
        self._scaling, self.num_key_value_groups = attention.scaling, attention.num_key_value_groups
        self._window = getattr(attention, "sliding_window", getattr(config, "sliding_window", None))
        width, head, epsilon = config.hidden_size, attention.head_dim, config.rms_norm_eps
        attended = config.num_attention_heads * head

        graph = Graph(weights, hidden=[1, None, width], cos=[1, None, head], sin=[1, None, head])
        normal = graph.normalise("hidden", "query.gains", epsilon)
        by_head = graph.constant(torch.tensor([0, 0, -1, head]))
        query, key, value = (
            graph.apply(
                "Transpose",
                graph.apply("Reshape", graph.multiply(normal, name, width), by_head),
                perm=[0, 2, 1, 3],
            )
            for name in ("query", "key", "value")
        )
        if getattr(attention, "use_rope", True):
            # Swaps a head's halves, and negates the new first one.
            swap = graph.constant(
                torch.cat((-torch.eye(head)[:, head // 2 :], torch.eye(head)[:, : head // 2]), 1)
            )
            query, key = (
                graph.apply(
                    "Add",
                    graph.apply("Mul", part, "cos"),
                    graph.apply("Mul", graph.apply("MatMul", part, swap), "sin"),
                )
                for part in (query, key)
            )
        self._before = graph.compile(query, key, value)

        graph = Graph(weights, hidden=[1, None, width], mixed=[1, None, attended])
        hidden = graph.apply(
            "Add", "hidden", graph.multiply(graph.scale("mixed", "out.gains"), "out", attended)
        )
        normal = graph.normalise(hidden, "gate.gains", epsilon)
        gate, up = (graph.multiply(normal, name, width) for name in ("gate", "up"))
        inner = graph.scale(graph.apply("Mul", graph.silu(gate), up), "down.gains")
        self._after = graph.compile(
            graph.apply("Add", hidden, graph.multiply(inner, "down", config.intermediate_size))
        )

    def forward(
        self,
        hidden: Tensor,
        *,
        attention_mask: Tensor | None,
        position_embeddings: tuple[Tensor, Tensor],
        **unused: Any,
    ) -> Tensor:
        attend = ALL_ATTENTION_FUNCTIONS[self._config._attn_implementation]
        parts = self._before(hidden, *position_embeddings)
        mixed, _ = attend(self, *parts, attention_mask, scaling=self._scaling, sliding_window=self._window)
        return self._after(hidden, mixed.flatten(2))[0]


class Int4Head(nn.Module):
    """The rounded vocabulary finds the likely tokens, and the published one scores them.

    Rounding here would change more top tokens than all the layers do together.
    """

    def __init__(self, table: Tensor, weights: Path) -> None:
        super().__init__()
        self._table, width = table, table.shape[1]
        graph = Graph(weights, hidden=[1, None, width])
        self._estimate = graph.compile(graph.multiply(graph.scale("hidden", "head.gains"), "head", width))

    def forward(self, hidden: Tensor) -> Tensor:
        (logits,) = self._estimate(hidden)
        for state, row in zip(hidden[0], logits[0], strict=True):
            likely = row.topk(min(_SCORED_EXACTLY, len(row)), sorted=False).indices
            row[likely] = self._table[likely].float() @ state
        return logits


class MappedEmbedding(nn.Module):
    """The table stays as published, mapped from its file, so only the rows in use take memory."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self._table = table
        # transformers takes a model's device and precision from its first parameter.
        self.anchor = nn.Parameter(torch.zeros(1))

    def forward(self, tokens: Tensor) -> Tensor:
        return self._table[tokens].float()
