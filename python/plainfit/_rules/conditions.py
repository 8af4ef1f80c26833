"""A test on one feature: what passes it, and how it prints."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._table.columns import Array
from .._table.features import Feature
from .._table.values import format_interval

#: A test as the covering learners give it: the column, a range of codes, a set of codes that
#: replaces the range, and whether a missing value passes.
GridTest = tuple[int, int, int, list[int] | None, bool]


class Condition(NamedTuple):
    """A number passes if `above < x <= at_most`, and a level if its code is among `levels`.

    An infinite bound lets that infinity pass too. Without bounds, no number passes.
    """

    #: The place of the feature among those of the rules.
    feature: int
    text: str
    above: float | None = None
    at_most: float | None = None
    levels: tuple[int, ...] = ()
    missing: bool = False

    @property
    def native(self) -> tuple[int, float, float, tuple[int, ...], bool]:
        if self.above is None or self.at_most is None:
            return self.feature, math.inf, -math.inf, self.levels, self.missing
        at_least = self.above if self.above == -math.inf else math.nextafter(self.above, math.inf)
        return self.feature, at_least, self.at_most, (), self.missing


def is_missing(place: int, feature: Feature) -> Condition:
    return Condition(place, f"{feature.label} is missing", missing=True)


def equals(place: int, feature: Feature, value: float) -> Condition:
    return Condition(
        place, f"{feature.label} = {feature.format(value)}", math.nextafter(value, -math.inf), value
    )


def among(place: int, feature: Feature, codes: Sequence[int]) -> Condition:
    """One level, all known levels but one, or a set. No unseen level passes."""
    if len(codes) == 1:
        text = f"= {feature.levels[codes[0]]}"
    elif len(codes) == len(feature.levels) - 1:
        (left_out,) = set(range(len(feature.levels))).difference(codes)
        text = f"!= {feature.levels[left_out]}"
    else:
        text = "in {" + ", ".join(str(feature.levels[code]) for code in codes) + "}"
    return Condition(place, f"{feature.label} {text}", levels=tuple(codes))


def between(
    place: int,
    feature: Feature,
    above: float,
    at_most: float,
    shown: tuple[float, float] | None = None,
) -> Condition:
    """`shown` are the bounds to print, if they are not those applied."""
    low, high = shown or (above, at_most)
    if shown is None and low == -math.inf and high == math.inf:
        text = "is not missing"
    else:
        text = _bounds_text(feature, low, high)
    return Condition(place, f"{feature.label} {text}", above, at_most)


def _bounds_text(feature: Feature, low: float, high: float) -> str:
    if low == -math.inf and high < math.inf:
        return f"<= {feature.format(high)}"
    if high == math.inf and low > -math.inf:
        return f"> {feature.format(low)}"
    return f"= {format_interval(low, high, feature.kind)}"


def bin_bounds(cuts: Array, first: int, last: int) -> tuple[float, float]:
    """The bounds of the bins from `first` to `last`; the outer two are open."""
    return float(cuts[first - 1]) if first else -math.inf, float(cuts[last]) if last < len(
        cuts
    ) else math.inf


def from_grid(
    test: GridTest,
    features: Sequence[Feature],
    cuts: Sequence[Array],
    shown: Sequence[Array] | None = None,
) -> Condition:
    place, first, last, codes, missing = test
    feature = features[place]
    if codes is None and first > last:
        return is_missing(place, feature) if missing else Condition(place, "false")
    if not feature.is_numeric:
        condition = among(place, feature, codes or range(first, last + 1))
    elif missing and (first, last) == (0, len(cuts[place])):
        return between(place, feature, -math.inf, math.inf)._replace(text="true", missing=True)
    else:
        is_whole = (first, last) == (0, len(cuts[place]))
        printed = None if shown is None or is_whole else bin_bounds(shown[place], first, last)
        condition = between(place, feature, *bin_bounds(cuts[place], first, last), printed)
    return (
        condition._replace(text=f"({condition.text} or missing)", missing=True)
        if missing
        else condition
    )
