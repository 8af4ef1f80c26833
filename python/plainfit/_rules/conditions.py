"""A test on one feature: what passes it, and how it prints."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .. import _core
from .._data.features import Feature
from .._data.values import format_interval, shortened
from .._types import Array

#: A longer set prints this many of its names, and a count.
NAMES_PRINTED = 5


class Condition(NamedTuple):
    """An interval, `above < x <= at_most`, or else a set of `levels`; perhaps negated.

    An infinite bound lets that infinity pass too. The interval of an ordered feature is of its
    codes. With no bounds and no levels, only a gap can pass; negated, every value does.
    """

    #: The place of the feature among those of the rules.
    feature: int
    above: float | None = None
    at_most: float | None = None
    levels: tuple[int, ...] = ()
    negated: bool = False
    missing: bool = False
    #: The bounds to print, if they are not those applied.
    shown: tuple[float, float] | None = None

    @staticmethod
    def of(fields: "_core.ConditionFields", features: Sequence[Feature]) -> Condition:
        place, above, at_most = fields["feature"], fields["above"], fields["at_most"]
        found = Condition(
            place, above, at_most, tuple(fields["levels"]), fields["negated"], fields["missing"]
        )
        if features[place].kind == "number" and found.point is not None:
            return equals(place, shortened(found.point))._replace(
                negated=found.negated, missing=found.missing
            )
        return found

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.above is None or self.at_most is None else (self.above, self.at_most)

    @property
    def point(self) -> float | None:
        """The one number in the interval, if there is only one."""
        is_point = (
            self.at_most is not None and math.nextafter(self.at_most, -math.inf) == self.above
        )
        return self.at_most if is_point else None

    def codes(self, feature: Feature) -> Sequence[int]:
        """The levels that the condition names, alone or as a range."""
        if feature.is_numeric or self.bounds is None:
            return self.levels
        above, at_most = self.bounds
        return range(
            math.floor(max(above, -1)) + 1, math.floor(min(at_most, len(feature.levels) - 1)) + 1
        )

    def test_text(self, feature: Feature, *, whole: bool = True) -> str:
        """What is said of the feature, such as "<= 3", leaving gaps aside."""
        if self.bounds is None:
            return _set_text(feature, self, whole)
        if self.point is not None and self.shown is None:
            return f"{'!=' if self.negated else '='} {feature.format(self.point)}"
        low, high = self.shown or self.bounds
        if not feature.is_numeric:
            first, last = (feature.levels[self.codes(feature)[end]] for end in (0, -1))
            return (
                f"<= {last}"
                if low == -math.inf
                else f">= {first}"
                if high == math.inf
                else f"from {first} to {last}"
            )
        if low == -math.inf and high < math.inf:
            return f"<= {feature.format(high)}"
        if high == math.inf and low > -math.inf:
            return f"> {feature.format(low)}"
        is_any = self.shown is None and low == -math.inf
        return "is present" if is_any else f"= {format_interval(low, high, feature.kind)}"

    def text(self, feature: Feature, *, whole: bool = True) -> str:
        """Without `whole`, a long set is cut short."""
        if self.bounds is None and not (self.levels or self.negated):
            return f"{feature.label} is missing" if self.missing else "false"
        test = self.test_text(feature, whole=whole)
        if not self.missing:
            return f"{feature.label} {test}"
        return "true" if test == "is present" else f"({feature.label} {test} or missing)"


def _set_text(feature: Feature, condition: Condition, whole: bool) -> str:
    codes = condition.levels
    if not codes:
        return "is present" if condition.negated else "is missing"
    if len(codes) == 1:
        return f"{'!=' if condition.negated else '='} {feature.levels[codes[0]]}"
    shown = codes if whole or len(codes) <= NAMES_PRINTED + 1 else codes[:NAMES_PRINTED]
    names = [str(feature.levels[code]) for code in shown]
    names += [f"... {len(codes) - len(shown):,} more"] * (len(shown) < len(codes))
    return f"{'not in' if condition.negated else 'in'} {{{', '.join(names)}}}"


def equals(place: int, value: float) -> Condition:
    return Condition(place, math.nextafter(value, -math.inf), value)


def in_bins(place: int, cuts: Array, first: int, last: int) -> Condition:
    """The bins from `first` to `last`; the outer two are open."""
    above = float(cuts[first - 1]) if first else -math.inf
    return Condition(place, above, float(cuts[last]) if last < len(cuts) else math.inf)


def in_range(place: int, feature: Feature, first: int, last: int) -> Condition:
    """Ordered levels, from the `first` to the `last`."""
    at_most = last if last + 1 < len(feature.levels) else math.inf
    return Condition(place, first - 1 if first else -math.inf, at_most)
