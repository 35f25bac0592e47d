"""A key-value cache shaped as a prefix tree.

Prompts that start alike share their computed prefix, and any number of branches go through the model in
one packed forward pass. Scoring five options, asking one thing of eight frames and decoding sixteen
captions are all the same operation here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from reelqa.models.local.prefixes import Block, Prefixes, Symbol

CAPACITY = 16_384
_CHUNK = 320  # enough rows to fill the matrix kernels, few enough to keep the dense mask cheap
_ROOT = -1


@dataclass(frozen=True)
class _Pass:
    states: Tensor
    new_slots: Tensor
    visible_slots: Tensor
    bias: Tensor


def _attend(
    layer: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _: object,
    *,
    tree: _Pass,
    scaling: float,
    **__: object,
) -> tuple[Tensor, None]:
    seen = []
    for cache, fresh in zip(tree.states[:, layer.layer_idx], (key, value), strict=True):
        cache.index_copy_(0, tree.new_slots, fresh[0].transpose(0, 1))
        seen.append(cache.index_select(0, tree.visible_slots).transpose(0, 1)[None])
    # Query heads that share a key head are stacked as rows, which saves copying the keys for each.
    stacked = query.reshape(1, key.shape[1], -1, query.shape[-1])
    mixed = torch.nn.functional.scaled_dot_product_attention(
        stacked, seen[0], seen[1], tree.bias, scale=scaling
    )
    return mixed.reshape(query.shape).transpose(1, 2), None


AttentionInterface.register("reelqa_forest", _attend)


class Forest:
    def __init__(self, decoder: Any) -> None:
        config = decoder.config
        config._attn_implementation = "reelqa_forest"
        self._decoder = decoder
        self._group = config.num_attention_heads // config.num_key_value_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        like = decoder.get_input_embeddings().weight
        # Keys, then values.
        self._states = like.new_empty(
            2, config.num_hidden_layers, CAPACITY, config.num_key_value_heads, width
        )
        self._hidden: Tensor = like.new_empty(CAPACITY, config.hidden_size)
        self._slots: dict[tuple[int, Symbol], int] = {}

    def read(
        self,
        branches: Sequence[tuple[Sequence[Symbol], int]],
        embed: Callable[[list[Symbol]], Tensor],
        prefixes: Prefixes | None = None,
    ) -> Tensor:
        """The hidden states of the last `count` positions of each (symbols, count), concatenated."""
        known = len(self._slots)
        paths = [self._walk(symbols) for symbols, _ in branches]
        if len(self._slots) > CAPACITY:
            self._slots.clear()
            known, paths = 0, [self._walk(symbols) for symbols, _ in branches]
        fresh: dict[int, tuple[Symbol, Any]] = {}
        blocks: dict[str, tuple[Block, Any]] = {}
        for (symbols, _), path in zip(branches, paths, strict=True):
            for depth in np.flatnonzero(path >= known).tolist():
                fresh.setdefault(int(path[depth]), (symbols[depth], path[: depth + 1]))
            for block in prefixes.blocks(symbols) if prefixes else ():
                if path[block.positions][-1] >= known:
                    blocks[block.key] = block, path[block.positions]
        try:
            if prefixes:
                blocks = {
                    key: new for key, new in blocks.items() if not self._recalled(prefixes, *new, fresh)
                }
            self._compute(list(fresh.values()), embed)
        except BaseException:
            self._slots.clear()  # these slots were claimed but never filled
            raise
        if prefixes:
            for block, slots in blocks.values():
                prefixes.keep(block, self._states.index_select(2, torch.from_numpy(slots)))
        wanted = np.concatenate([path[-count:] for path, (_, count) in zip(paths, branches, strict=True)])
        return self._hidden[torch.from_numpy(wanted)]

    def _recalled(self, prefixes: Prefixes, block: Block, slots: Any, fresh: dict[int, Any]) -> bool:
        """A recalled block has no hidden states, which only the text after the last picture needs."""
        states = prefixes.recall(block)
        if states is None:
            return False
        layers, _, heads, width = self._states[0].shape
        self._states.index_copy_(2, torch.from_numpy(slots), states.view(2, layers, -1, heads, width))
        for slot in slots.tolist():
            fresh.pop(slot, None)
        return True

    def _compute(self, nodes: list[tuple[Symbol, Any]], embed: Callable[[list[Symbol]], Tensor]) -> None:
        for start in range(0, len(nodes), _CHUNK):
            symbols, lineages = zip(*nodes[start : start + _CHUNK], strict=True)
            self._forward(embed(list(symbols)), lineages)

    def _walk(self, symbols: Sequence[Symbol]) -> Any:
        slots, slot, path = self._slots, _ROOT, []
        for symbol in symbols:
            slot = slots.setdefault((slot, symbol), len(slots))
            path.append(slot)
        return np.array(path)

    def _forward(self, inputs: Tensor, lineages: Sequence[Any]) -> None:
        sees = np.zeros((len(lineages), len(self._slots)), bool)
        for row, lineage in enumerate(lineages):
            sees[row, lineage] = True
        visible = np.flatnonzero(sees.any(0))
        bias = torch.where(torch.from_numpy(sees[:, visible]), 0.0, -torch.inf).repeat(self._group, 1)
        device = inputs.device
        new_slots = torch.tensor([lineage[-1] for lineage in lineages], device=device)
        tree = _Pass(self._states, new_slots, torch.from_numpy(visible).to(device), bias.to(inputs))
        positions = torch.tensor([[len(lineage) - 1 for lineage in lineages]], device=device)
        output = self._decoder(inputs_embeds=inputs[None], position_ids=positions, use_cache=False, tree=tree)
        self._hidden[new_slots] = output.last_hidden_state[0]
