"""Rounding a weight matrix to a few bits, so that its products with typical inputs change little.

Plain rounding changes one top token in six. So the inputs that are usually large get finer steps (the idea of AWQ),
and each column's rounding error is passed on to the columns that are still to be rounded (that of GPTQ).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

# Weights that share a step. The kernels are a third slower with 32.
_GROUP = 128
# Errors are passed on within stretches of this many columns, which bounds the time and the memory.
_STRETCH, _BLOCK = 2048, 64
# Chosen on dialogues other than the calibration's. So few tokens give only a rough covariance.
_BALANCE, _DAMPING = 0.2, 0.5
_CLIPPINGS = (1.0, 0.92, 0.84)
_ROWS_IN_CACHE = 64


class Rounded(NamedTuple):
    """The weight is (codes - zeros) * steps, for inputs that were multiplied by `Inputs.gains`."""

    codes: Tensor
    """(outputs, groups, bytes): at four bits, two to a byte, the earlier in the low half."""
    steps: Tensor
    """(outputs, groups)."""
    zeros: Tensor
    """(outputs, bytes), packed like the codes."""


class Inputs:
    """What one or several matrices were given on the calibration text."""

    def __init__(self, seen: Tensor) -> None:
        """`seen` is (tokens, width). The large products are made in its precision."""
        squares = seen.float().square()
        # The first token's activations are a thousand times the others', and would set every gain.
        usual = squares[1:].mean(dim=0)
        floor = 0.05 * usual.median() + 1e-12
        self.gains = (usual + floor) ** -_BALANCE
        self.importance = (squares.mean(dim=0) + floor) * self.gains**2
        self.stretches = []
        """Each one's columns, the most important first, and how much of each one's error goes to the later."""
        for stretch in torch.arange(seen.shape[1]).split(_STRETCH):
            columns = stretch[self.importance[stretch].argsort(descending=True)]
            size = self.importance[columns].sqrt()
            unit = (seen[:, columns] * (self.gains[columns] / size)).to(seen.dtype)
            correlation = (unit.T @ unit).float() / len(seen) + _DAMPING * torch.eye(len(columns))
            inverse = torch.cholesky_inverse(torch.linalg.cholesky(correlation))
            factor = torch.linalg.cholesky(inverse, upper=True) / size
            self.stretches.append((columns, factor / factor.diagonal()[:, None]))
        self.dtype = seen.dtype


def round_weight(weight: Tensor, inputs: Inputs, bits: int) -> Rounded:
    group, top = math.gcd(weight.shape[1], _GROUP), 2**bits - 1
    weight = weight.float().div(inputs.gains)
    grids = [
        _fit_grid(rows.unflatten(1, (-1, group)), inputs.importance.view(-1, group), top)
        for rows in weight.split(_ROWS_IN_CACHE)
    ]
    steps, zeros = (torch.cat(part).T.contiguous() for part in zip(*grids, strict=True))
    by_column = weight.T.contiguous()
    codes = torch.empty_like(by_column, dtype=torch.uint8)
    for columns, shares in inputs.stretches:
        errors = torch.empty(len(columns), len(weight), dtype=inputs.dtype)
        for start in range(0, len(columns), _BLOCK):
            span = slice(start, start + _BLOCK)
            block = by_column[columns[span]] - shares[:start, span].T.to(errors) @ errors[:start]
            within = shares[span, span].T.contiguous()
            # Each row of the block turns from a column's weights into its errors.
            for place, column in enumerate(columns[span].tolist()):
                wanted = block[place].addmv_(block[:place].T, within[place, :place], alpha=-1)
                step, zero = steps[column // group], zeros[column // group]
                codes[column] = code = torch.addcdiv(zero, wanted, step).round_().clamp_(0, top)
                wanted.addcmul_(code.sub_(zero), step, value=-1)
            errors[span] = block
    packed = _pack(codes.T.contiguous(), bits).view(len(weight), len(steps), -1)
    return Rounded(packed, steps.T.contiguous(), _pack(zeros.T.contiguous().byte(), bits))


def _fit_grid(groups: Tensor, importance: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """Each group's step and zero. Giving up its extremes often serves the rest better."""
    low, high = groups.amin(dim=-1, keepdim=True).clamp(max=0), groups.amax(dim=-1, keepdim=True).clamp(min=0)
    steps = ((high - low) * torch.tensor(_CLIPPINGS).view(-1, 1, 1, 1) / top).clamp(min=1e-12)
    zeros = (top / 2 - (high + low) / 2 / steps).round().clamp(0, top)
    errors = (groups / steps).round_().clamp_(-zeros, top - zeros).mul_(steps).sub_(groups)
    best = errors.square_().mul_(importance).sum(dim=-1, keepdim=True).argmin(dim=0, keepdim=True)
    return steps.gather(0, best)[0, ..., 0], zeros.gather(0, best)[0, ..., 0]


def _pack(codes: Tensor, bits: int) -> Tensor:
    if bits == 8:
        return codes
    codes = torch.nn.functional.pad(codes, (0, codes.shape[1] % 2))
    return codes[:, ::2] | codes[:, 1::2] << 4
