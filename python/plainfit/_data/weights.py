"""Row weights, as whole numbers whose sums are exact in any order."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._runtime import Runtime
from .._types import Array
from .blocks import Block
from .features import Feature
from .sources import Source

#: The key by which a block gives the weights.
WEIGHT = -2
#: Fixed-point weights add up to at most about this. It is no power of two, so that no usual sum
#: lies on the edge between two scales, where the order of adding would decide.
TOTAL = 2**31 * 0.9371
#: Divisible by 1 to 16, so that weights in simple ratios stay exactly so.
SIMPLE_RATIOS = 720_720

_COLUMN = Feature("sample_weight", WEIGHT, "number")


def read_weights(block: Block) -> Array:
    def read() -> Array:
        try:
            return block.column(_COLUMN).to_numpy(block.runtime)  # type: ignore[union-attr]
        except ValueError as error:
            raise ValueError("sample_weight must hold numbers") from error

    return block.remember(WEIGHT, read)


class _Moments(NamedTuple):
    """The sums are of weights divided by the `top` one, so that none overflows."""

    top: float
    least: float
    total: float
    squares: float
    rows: int
    zeros: int
    are_whole: bool

    @staticmethod
    def of(block: Block) -> _Moments:
        weights = read_weights(block)
        top, least = float(weights.max(initial=0)), float(weights.min(initial=math.inf))
        if not (least >= 0 and top < math.inf):
            fault = "missing (NaN)" if math.isnan(top) else "negative" if least < 0 else "infinite"
            raise ValueError(f"sample_weight holds a value that is {fault}")
        zeros = 0 if least else len(weights) - int(np.count_nonzero(weights))
        least = least or float(weights.min(initial=math.inf, where=weights > 0))
        shares = weights / (top or 1)
        are_whole = not (weights[:64] % 1).any() and bool((np.rint(weights) == weights).all())
        return _Moments(
            top,
            least,
            shares.sum(),
            np.einsum("i,i", shares, shares),
            len(weights) - zeros,
            zeros,
            are_whole,
        )

    def merge(self, other: _Moments) -> _Moments:
        top = max(self.top, other.top)
        own, theirs = (part.top / (top or 1) for part in (self, other))
        return _Moments(
            top,
            min(self.least, other.least),
            self.total * own + other.total * theirs,
            self.squares * own**2 + other.squares * theirs**2,
            self.rows + other.rows,
            self.zeros + other.zeros,
            self.are_whole and other.are_whole,
        )


def _factor(total: float, base: float) -> float:
    return base * 2.0 ** math.floor(math.log2(TOTAL / total / base))


def _settled(value: float) -> float:
    """Without the last digits, which depend on how the rows were split into blocks."""
    return float(f"{value:.9e}")


@dataclass(frozen=True, eq=False)
class Weighting:
    """A row's fixed-point weight is its own, divided by `top` and multiplied by `factor`."""

    top: float
    factor: float
    #: What a unit of that stands for: in rows of evidence, and in rows as they are printed.
    unit: float
    printed_unit: float
    are_counts: bool
    has_zeros: bool
    #: Whether all rows that have a weight have the same, and so need none.
    is_even: bool
    #: Likewise for squared weights, which tell how much a few heavy rows count for.
    square_factor: float = 1.0

    @property
    def square_unit(self) -> float:
        return (self.factor * self.unit) ** 2 / self.square_factor

    def fixed(self, block: Block) -> Array:
        return block.remember(self, lambda: self._rounded(read_weights(block), 1, self.factor))

    def squared(self, block: Block) -> Array:
        return self._rounded(read_weights(block), 2, self.square_factor)

    def _rounded(self, weights: Array, power: int, factor: float) -> Array:
        scaled = weights / self.top
        scaled *= scaled * factor if power == 2 else factor
        fixed = np.rint(scaled, out=scaled).astype(np.uint32)
        return np.maximum(fixed, weights > 0, out=fixed)


def measure_weights(source: Source, position: int, are_counts: bool, runtime: Runtime) -> Weighting:
    found = source.fold({WEIGHT: position}, _Moments.of, _Moments.merge, runtime)
    if not found.rows:
        raise ValueError("sample_weight must hold a weight above zero, but all are zero")
    top, has_zeros = found.top, found.zeros > 0
    if found.least == top and (top == 1 or not are_counts):
        return Weighting(top, 1, 1, 1, True, has_zeros, is_even=True)
    if are_counts:
        factor = top if found.are_whole and found.total * top < 2**32 else _factor(found.total, top)
        return Weighting(top, factor, top / factor, top / factor, True, has_zeros, is_even=False)
    factor = _factor(found.total, SIMPLE_RATIOS)
    # Kish's effective number of rows is the total squared, over the sum of squares.
    unit, printed_unit = (
        _settled(found.total / found.squares / factor),
        _settled(found.rows / found.total / factor),
    )
    return Weighting(
        top,
        factor,
        unit,
        printed_unit,
        False,
        has_zeros,
        False,
        _factor(found.squares, SIMPLE_RATIOS),
    )
